/* Adds up a matrix column by column, though C stores it row by row. -DMENDED goes by rows.
 * docs/hotspots.md works through it. */
#include <stdio.h>

enum { SIZE = 2048, ROUNDS = 20 };

static float matrix[SIZE][SIZE], sums[SIZE];

__attribute__((noinline)) static void fill(void)
{
    for (int row = 0; row < SIZE; row++)
        for (int column = 0; column < SIZE; column++)
            matrix[row][column] = (float)((row + column) % 3);
}

__attribute__((noinline)) static void sum_columns(void)
{
#ifndef MENDED
    for (int column = 0; column < SIZE; column++)
        for (int row = 0; row < SIZE; row++)
            sums[column] += matrix[row][column];
#else
    for (int row = 0; row < SIZE; row++)
        for (int column = 0; column < SIZE; column++)
            sums[column] += matrix[row][column];
#endif
}

int main(void)
{
    fill();
    for (int round = 0; round < ROUNDS; round++)
        sum_columns();
    printf("%.0f\n", sums[SIZE - 1]);
    return 0;
}
