// LEMON's minimum mean cycle algorithms behind a C interface. The graph is built apart from the timed call.
#include <lemon/hartmann_orlin_mmc.h>
#include <lemon/howard_mmc.h>
#include <lemon/static_graph.h>

#include <cmath>
#include <utility>
#include <vector>

using Graph = lemon::StaticDigraph;
using Costs = Graph::ArcMap<double>;

struct Problem {
    Graph graph;
    Costs costs{graph};
};

template <class Solver>
static double greatest_mean(const Problem *problem) {
    Solver solver(problem->graph, problem->costs);
    return solver.run() ? -solver.cycleMean() : -INFINITY;
}

extern "C" {

// The arcs are sorted by tail.
Problem *build(int n, int n_arcs, const int *tails, const int *heads, const double *weights) {
    std::vector<std::pair<int, int>> arcs;
    for (int k = 0; k < n_arcs; k++) arcs.emplace_back(tails[k], heads[k]);
    Problem *problem = new Problem;
    problem->graph.build(n, arcs.begin(), arcs.end());
    for (int k = 0; k < n_arcs; k++) problem->costs[Graph::arc(k)] = -weights[k];
    return problem;
}

void release(Problem *problem) { delete problem; }

double howard(const Problem *problem) { return greatest_mean<lemon::HowardMmc<Graph, Costs>>(problem); }
// Karp's algorithm with early stopping, as ours has.
double karp(const Problem *problem) { return greatest_mean<lemon::HartmannOrlinMmc<Graph, Costs>>(problem); }
}
