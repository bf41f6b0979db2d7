/* viewer_lammps INPUT: LAMMPS as a library. Packaged builds of it have no line numbers, so its
 * messages lead back to the line here. */
#include <mpi.h>
#include <stddef.h>

void *lammps_open_no_mpi(int argc, char **argv, void **handle);
void lammps_file(void *handle, const char *path);
void lammps_close(void *handle);

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    char *options[] = {"lmp", "-log", "none", "-screen", "none", NULL};
    void *lammps = lammps_open_no_mpi(5, options, NULL);
    lammps_file(lammps, argv[1]);
    lammps_close(lammps);
    MPI_Finalize();
    return 0;
}
