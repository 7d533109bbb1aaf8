#include "net/text_file.h"

#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Returns what went wrong, or NULL. */
static const char *read_from(struct text_file *file, int fd, const char *if_binary)
{
    static const struct text byte_order_mark = TEXT("\xEF\xBB\xBF");
    struct stat status;

    if (fstat(fd, &status) != 0)
        return strerror(errno);
    if (!S_ISREG(status.st_mode))
        return "it is not a regular file";
    if (status.st_size > TEXT_FILE_MAX_SIZE)
        return "it is bigger than 1 MiB";
    file->bytes = malloc((size_t)status.st_size + 1);
    ssize_t count = file->bytes ? read(fd, file->bytes, (size_t)status.st_size) : -1;
    if (count < 0)
        return strerror(errno);

    file->size = (size_t)count;
    file->is_public = status.st_mode & S_IROTH;
    file->text = (struct text){file->bytes, file->size};
    if (memchr(file->bytes, '\0', file->size))
        return if_binary;
    if (text_starts_with(file->text, byte_order_mark))
        file->text = text_after(file->text, byte_order_mark.length);
    return NULL;
}

bool text_file_read(struct text_file *file, const char *path, const char *if_binary)
{
    *file = (struct text_file){0};

    /* Opening a FIFO would otherwise stop the server. */
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    const char *failure = fd < 0 ? strerror(errno) : read_from(file, fd, if_binary);
    if (fd >= 0)
        close(fd);
    if (failure) {
        log_line("cannot read %s: %s", path, failure);
        text_file_free(file);
    }
    return !failure;
}

void text_file_free(struct text_file *file)
{
    if (file->bytes)
        explicit_bzero(file->bytes, file->size);
    free(file->bytes);
    *file = (struct text_file){0};
}
