/* A Z test and a likelihood-ratio test from plain numbers.
 * Build: cc z_and_lrt.c $(pkg-config --cflags --libs fammm) */
#include <fammm/fammm.h>
#include <stdio.h>

int main(void)
{
    const fammm_wald z = fammm_z_test(0.98, 0.5);
    printf("Z = %.2f, p = %.3f\n", z.statistic, z.p); /* 1.96, 0.050 */

    const fammm_lrt lrt = fammm_lr_test(-103.0, -100.0, 2);
    printf("LRT = %.2f, LOD = %.2f, p = %.3f\n", lrt.statistic, lrt.lod, lrt.p); /* p = exp(-3) */

    return z.p > 0.0499 && z.p < 0.05 && lrt.p > 0.0497 && lrt.p < 0.0498 ? 0 : 1;
}
