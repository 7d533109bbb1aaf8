/* API requests that a standby passes on, so that every server gives the active one's answers. The
 * standby makes all the checks of routes.c, and the active server takes its word for the role.
 *
 * A request and its response each go over a stream as a head, a body, and the stream's end. A head
 * is its length (4 bytes), and then texts, each after its length:
 *
 *     request    the path, "POST" or "GET", the body's size, and each parameter's name and value
 *     response   the status, the content type, why a put added nothing, and the id of the run */
#pragma once

#include "exchange.h"
#include "net/stream.h"

/* forward.c: the standby's side. Sets up the response to a request that has passed the checks. */
void forward_request(struct exchange *exchange, const char *path);

/* remote.c: the active server's side. The first works on the requests that it has taken, and the
 * second says whether that could do more at once. */
void remote_requests_run(struct http *http);
bool remote_requests_are_due(struct http *http);
void remote_requests_close(struct http *http);

/* head.c */
void head_add(struct buffer *head, struct text text);
void head_add_number(struct buffer *head, uint64_t number);
/* Puts the length in front of a buffer that holds nothing but the texts. */
void head_finish(struct buffer *head);
/* Moves bytes of a head from the stream to the buffer. True, leaving just its texts there, once it
 * is whole. */
bool head_receive(struct buffer *head, struct stream *stream);
/* With NULL for `data` if there are no more. */
struct text head_take(struct text *texts);
