/* Prints the wall clock. Unlike date, it is built for the same C library as wall_clock.c. */
#include <stdio.h>
#include <time.h>

int main(void)
{
    return printf("%lld\n", (long long)time(NULL)) < 0;
}
