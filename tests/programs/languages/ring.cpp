// See ring.c.
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <array>
#include <iostream>
#include <mpi.h>

namespace demo
{
class Ring
{
    int rank = 0, size = 0;

  public:
    Ring()
    {
        MPI_Init(nullptr, nullptr);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_size(MPI_COMM_WORLD, &size);
    }

    ~Ring()
    {
        MPI_Finalize();
    }

    void run() const
    {
        std::array<double, 4> values{};
        std::array<int, 3> out{}, in{};
        std::array<MPI_Request, 2> requests{};
        for (int i = 0; i < 100; i++) {
            if (rank == 0)
                MPI_Send(values.data(), 4, MPI_DOUBLE, 1, 1, MPI_COMM_WORLD);
            if (rank == 1)
                MPI_Recv(values.data(), 4, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
        MPI_Irecv(in.data(), 3, MPI_INT, MPI_ANY_SOURCE, 2, MPI_COMM_WORLD, &requests.front());
        MPI_Isend(out.data(), 3, MPI_INT, (rank + 1) % size, 2, MPI_COMM_WORLD, &requests.back());
        MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
        int sum = rank + 1;
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 0)
            std::cout << "sum " << sum << '\n';
    }
};
} // namespace demo

int main()
{
    demo::Ring().run();
}
