#include "tls.h"

#include "util.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static _Noreturn void left_out(void)
{
    unavailable("the benchmark was built without libgnutls28-dev");
}

void tls_make_certificate(const char *certificate_path, const char *key_path, bool is_rsa)
{
    left_out();
}

struct tls *tls_begin(int fd, const char *certificate_path, bool resumes)
{
    left_out();
}

void tls_finish(struct tls *tls)
{
    left_out();
}

void tls_close(struct tls *tls)
{
    left_out();
}

ssize_t tls_send(struct tls *tls, const void *data, size_t size)
{
    left_out();
}

ssize_t tls_receive(struct tls *tls, void *data, size_t size)
{
    left_out();
}
