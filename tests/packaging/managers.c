/* `make deps` on other systems, whose package managers are played by scripts. */
#include "packaging.h"

static const struct {
    const char *manager, *call;
} managers[] = {
    {"apk", "apk add --no-cache gcc musl-dev linux-headers pkgconf libev-dev xxhash-dev "},
    {"dnf", "dnf install -y gcc glibc-devel kernel-headers pkgconf-pkg-config libev-devel "},
    {"brew", "brew install pkgconf libev xxhash jansson "},
    {"pkg", "pkg install -y pkgconf libev xxhash jansson "},
};

TEST_EACH(every_dependency_has_a_name_on_each_system, ROWS(managers))
{
    const char *output = must_run_in(
        test_directory(),
        test_format("for tool in make awk sed id; do ln -s $(command -v $tool) .; done;"
                    "printf '#!/bin/sh\ncase $1 in add|install) echo ${0##*/} $*;; *) exit 1; esac'"
                    ">%1$s; printf '#!/bin/sh\n\"$@\"' >sudo; chmod +x %1$s sudo;"
                    "PATH=$PWD make -s -C $CHECKOUT deps",
                    managers[_i].manager));

    assert_contains(output, managers[_i].call);
    ck_assert_msg(!strstr(output, "equivalents"), "%s", output);
}
