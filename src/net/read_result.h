/* What one read of a socket brought. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <sys/types.h>

struct read_result {
    size_t length;
    bool is_full;   /* the socket may have more */
    bool is_at_end; /* the peer will send no more */
    bool failed;
};

static inline bool socket_has_failed(ssize_t result)
{
    return result < 0 && errno != EAGAIN && errno != EINTR;
}

/* Whether accept failed for want of descriptors or memory. The listener then stays readable. */
static inline bool accept_lacks_resources(int error)
{
    return error == EMFILE || error == ENFILE || error == ENOBUFS || error == ENOMEM;
}

/* `result` is what a read of `size` bytes has just returned. */
static inline struct read_result read_result_of(ssize_t result, size_t size)
{
    return (struct read_result){
        .length = result > 0 ? (size_t)result : 0,
        .is_full = result == (ssize_t)size,
        .is_at_end = result == 0,
        .failed = socket_has_failed(result),
    };
}
