// Scope guards that end in every way that a scope can.
#include <quipu.hpp>

#include <stdexcept>

static void fail()
{
    QUIPU_SCOPED_REGION("fail");
    throw std::runtime_error("on purpose");
}

int main() // NOLINT(bugprone-exception-escape)
{
    QUIPU_SCOPED_REGION("main");

    for (int i = 0; i < 3; i++) {
        try {
            fail();
        } catch (const std::runtime_error &) {
            QUIPU_SCOPED_REGION("step " + std::to_string(i));
            QUIPU_SCOPED_REGION(quipu_region_handle("handled"));
        }
    }
    {
        const quipu_scoped_region guard(std::string(100, 'x'));
    }
    return 0;
}
