/* A stand-in driver. It checks every argument, and leaves the PTX of a finished launch in $LAUNCH_LOG.
 * The call that $CUDA_FAILS names returns 100. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CALL(sound) \
    if (getenv("CUDA_FAILS") && !strcmp(getenv("CUDA_FAILS"), __func__)) return 100; \
    if (!(sound) || (size_t)__builtin_frame_address(0) % 16) return 1

static int started, launched, context, module, kernel;
static void *current;
static const char *ptx;

int cuInit(unsigned flags) { CALL(!flags); started = 1; return 0; }
int cuDeviceGet(int *device, int ordinal) { CALL(started && !ordinal); *device = 7; return 0; }
int cuDevicePrimaryCtxRetain(void **out, int device) { CALL(device == 7); *out = &context; return 0; }
int cuCtxSetCurrent(void *given) { CALL(given == &context); current = given; return 0; }
int cuModuleLoadData(void **out, const char *image) { CALL(current); ptx = image; *out = &module; return 0; }

int cuModuleGetFunction(void **out, void *given, const char *name) {
    CALL(given == &module && *name && strstr(ptx, name));
    *out = &kernel;
    return 0;
}

int cuLaunchKernel(void *given, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                   unsigned shared, void *stream, void **parameters, void **extra) {
    CALL(given == &kernel && gx * gy * gz == 1 && bx == 32 && by * bz == 1);
    CALL(!shared && !stream && !parameters && !extra);
    launched = 1;
    return 0;
}

int cuCtxSynchronize(void) { CALL(launched); launched = 2; return 0; }

/* Profilers flush their records at exit, so the program must end properly. */
__attribute__((destructor)) static void flush(void) {
    FILE *log = launched == 2 && getenv("LAUNCH_LOG") ? fopen(getenv("LAUNCH_LOG"), "w") : NULL;
    if (log) {
        fputs(ptx, log);
        fclose(log);
    }
}
