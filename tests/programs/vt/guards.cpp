// Regions that end with their scope, also when an exception passes through.
#include <VT.h>

static void fail()
{
    VT_Function function("fail", "Solver");
    throw 1;
}

int main()
{
    static VT_FuncDef attempt("attempt", "Solver");
    for (int i = 0; i < 4; i++) {
        VT_Region region(attempt);
        try {
            fail();
        } catch (int) {
        }
    }
}
