/* The BLAS is chosen when the program starts, so its threading is read at run time, never set. */
#include "linalg/blas.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

typedef int query_fn(void);

static pthread_once_t looked_up = PTHREAD_ONCE_INIT;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static query_fn *get_flavour; /* 0 for OpenBLAS's serial build, which has no locks of its own */
static query_fn *get_threads;

static query_fn *find(const char *name)
{
    void *symbol = dlsym(RTLD_DEFAULT, name);
    query_fn *function;
    memcpy(&function, &symbol, sizeof function);
    return function;
}

static void look_up(void)
{
    get_flavour = find("openblas_get_parallel");
    get_threads = find("openblas_get_num_threads");
}

static bool is_concurrent(void)
{
    pthread_once(&looked_up, look_up);
    return get_threads && get_threads() == 1 && get_flavour && get_flavour() != 0;
}

bool fammm_blas_enter(void)
{
    if (is_concurrent())
        return false;
    pthread_mutex_lock(&turn);
    return true;
}

void fammm_blas_leave(bool locked)
{
    if (locked)
        pthread_mutex_unlock(&turn);
}
