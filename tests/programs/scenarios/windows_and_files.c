/* One-sided calls and MPI-IO, on 2 ranks. */
#include "scenario.h"

/* The window's ranks are the world's in reverse. World rank 0 is the origin throughout. */
SCENARIO(one_sided)
{
    enum { TARGET = 0 };
    int *memory, out[16] = {41}, in[16];
    MPI_Comm reversed;
    MPI_Win window;
    MPI_Request request;
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    MPI_Win_allocate(64 * sizeof(int), sizeof(int), MPI_INFO_NULL, reversed, &memory, &window);
    MPI_Win_fence(0, window);
    if (rank == 0) {
        MPI_Put(out, 3, MPI_INT, TARGET, 0, 3, MPI_INT, window);
        MPI_Get(in, 5, MPI_INT, TARGET, 8, 5, MPI_INT, window);
        MPI_Accumulate(out, 7, MPI_INT, TARGET, 16, 7, MPI_INT, MPI_SUM, window);
        MPI_Put(out, 9, MPI_INT, MPI_PROC_NULL, 0, 9, MPI_INT, window);
    }
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    REQUIRE(rank == 0 || memory[0] == 41);
    MPI_Barrier(WORLD);
    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, TARGET, 0, window);
        MPI_Rput(out, 2, MPI_INT, TARGET, 32, 2, MPI_INT, window, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Get_accumulate(NULL, 0, MPI_INT, in, 4, MPI_INT, TARGET, 0, 4, MPI_INT, MPI_NO_OP,
                           window);
        MPI_Win_unlock(TARGET, window);
        REQUIRE(in[0] == 41);
    }
    MPI_Barrier(WORLD);
    MPI_Win_free(&window);
    MPI_Comm_free(&reversed);
}

/* Each rank writes 400, 800 and 200 bytes. Then it reads 400, and asks for 400 where 40 are left.
 * The collectives and messages inside MPI-IO are not the program's. */
SCENARIO(files)
{
    static int data[200];
    const MPI_Offset own = (MPI_Offset)rank * 1400;
    MPI_File file;
    MPI_Request request;
    MPI_File_open(WORLD, "numbers.dat", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    data[0] = 10 + rank;
    MPI_File_write_at(file, own, data, 100, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_write_at_all(file, own + 400, data, 200, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_iwrite_at(file, own + 1200, data, 50, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(WORLD);
    MPI_File_sync(file);
    MPI_File_read_at_all(file, 1400 - own, data, 100, MPI_INT, MPI_STATUS_IGNORE);
    REQUIRE(data[0] == 11 - rank);
    MPI_File_read_at(file, 2760, data, 100, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}
