/* Runs one CUDA kernel on the first GPU. After a change, run `make workload`.
 *
 * It opens the driver's library by itself and hands it PTX, so it needs no CUDA toolkit to build or to run.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

/* PTX 4.0 and sm_50 are old enough for the driver of every GPU that has a profiler. */
static const char ptx[] =
    ".version 4.0\n"
    ".target sm_50\n"
    ".address_size 64\n"
    ".visible .global .align 4 .u32 launches;\n"
    ".visible .entry profready_verify()\n"
    "{\n"
    "    red.global.add.u32 [launches], 1;\n"
    "    ret;\n"
    "}\n";

static void *driver;

static void *find(const char *name) {
    void *function = dlsym(driver, name);
    if (!function) {
        fprintf(stderr, "%s\n", dlerror());
        exit(1);
    }
    return function;
}

static void check(const char *name, int status) {
    if (status != 0) {
        fprintf(stderr, "%s failed with CUDA error %d\n", name, status);
        exit(1);
    }
}

/* As cuda.h declares them, with its handles as plain pointers. */
int cuInit(unsigned flags);
int cuDeviceGet(int *device, int ordinal);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxSetCurrent(void *context);
int cuModuleLoadData(void **module, const void *image);
int cuModuleGetFunction(void **kernel, void *module, const char *name);
int cuLaunchKernel(void *kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,
                   unsigned block_z, unsigned shared_bytes, void *stream, void **parameters, void **extra);
int cuCtxSynchronize(void);

#define CALL(function, ...) check(#function, ((__typeof__(function) *)find(#function))(__VA_ARGS__))

int main(void) {
    int device;
    void *context, *module, *kernel;

    driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    CALL(cuInit, 0);
    CALL(cuDeviceGet, &device, 0);
    CALL(cuDevicePrimaryCtxRetain, &context, device);
    CALL(cuCtxSetCurrent, context);
    CALL(cuModuleLoadData, &module, ptx);
    CALL(cuModuleGetFunction, &kernel, module, "profready_verify");
    CALL(cuLaunchKernel, kernel, 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL);
    CALL(cuCtxSynchronize);
    return 0;
}
