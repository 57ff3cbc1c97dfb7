/* Kinship of a father and his child. Build: cc trio.c $(pkg-config --cflags --libs fammm) */
#include <fammm/fammm.h>
#include <stdio.h>

int main(void)
{
    const int64_t father[] = {FAMMM_NO_PARENT, FAMMM_NO_PARENT, 0};
    const int64_t mother[] = {FAMMM_NO_PARENT, FAMMM_NO_PARENT, 1};
    fammm_matrix *phi;
    fammm_error err;
    if (fammm_kinship_compute(3, father, mother, &phi, &err) != FAMMM_OK) {
        (void)fprintf(stderr, "trio: %s\n", err.message);
        return 1;
    }
    const double kinship = fammm_matrix_get(phi, 0, 2);
    printf("%.2f\n", kinship);
    fammm_matrix_free(phi);
    return kinship == 0.25 ? 0 : 1;
}
