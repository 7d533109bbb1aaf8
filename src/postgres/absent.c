/* Takes the place of open.c in a build without libpq. */
#include "base/log.h"
#include "postgres/cluster.h"

struct cluster *cluster_open(const struct cluster_config *config)
{
    log_line("this build cannot use PostgreSQL: install libpq-dev and build again");
    if (config->import)
        config->import->methods->close(config->import);
    return NULL;
}
