#include "state_homes.h"

#include <algorithm>
#include <span>

#include "ggml-impl.h"
#include "recurrent.h"

namespace samovar::kernels {
namespace {

const ggml_tensor* owner(const ggml_tensor* tensor) {
    return tensor && tensor->view_src ? tensor->view_src : tensor;
}

bool does_work(const ggml_tensor* node) {
    return is_computed(*node) && !ggml_op_is_empty(node->op);
}

bool is_whole_state(const ggml_tensor& tensor, const ggml_tensor& net) {
    return is_dense(tensor) && ggml_nelements(&tensor) == ggml_nelements(net.src[5]);
}

bool fetches_one_row(const ggml_tensor& fetch, const ggml_tensor& net) {
    return fetch.op == GGML_OP_GET_ROWS && is_whole_state(fetch, net) && ggml_is_vector(&fetch) &&
           is_dense(*fetch.src[0]) && owner(fetch.src[1])->op == GGML_OP_NONE;
}

// Follows the graph for one node. The state is away from its fetch until its store. False if the
// node needs a copy, or would see the cache change early.
bool follow(StateHome& home, const ggml_tensor& node, bool& is_away) {
    const ggml_tensor* const cache = owner(home.fetch->src[0]);
    const char* const new_state =
        element(*home.net, 0, 0) + ggml_nelements(home.net->src[2]) * sizeof(float);
    if (&node == home.fetch) return is_away = true;
    if (&node == home.net) return is_away;
    if (is_away && node.op == GGML_OP_CPY && owner(node.src[0]) == home.net &&
        node.src[0]->data == new_state && owner(&node) == cache) {
        home.store = &node;
        is_away = false;
        return is_whole_state(*node.src[0], *home.net) && is_whole_state(node, *home.net);
    }
    return std::ranges::none_of(node.src, [&](const ggml_tensor* source) {
        const ggml_tensor* const own = owner(source);
        return own == home.fetch || (is_away && own == cache) ||
               (own == home.net && element(*source, 0, 0) + ggml_nbytes(source) > new_state);
    });
}

}  // namespace

const float* StateHome::before() const {
    return element<float>(*fetch->src[0], *static_cast<const int32_t*>(fetch->src[1]->data), 0);
}

std::vector<StateHome> find_state_homes(const ggml_cgraph& graph) {
    std::vector<const ggml_tensor*> working;
    std::ranges::copy_if(std::span(graph.nodes, graph.n_nodes), std::back_inserter(working),
                         does_work);
    std::vector<StateHome> homes;
    for (const ggml_tensor* net : working) {
        if (!covers_delta_net(*net)) continue;
        StateHome home{net, owner(net->src[5]), nullptr};
        bool is_away = false;
        const auto allows = [&](const ggml_tensor* node) { return follow(home, *node, is_away); };
        if (fetches_one_row(*home.fetch, *net) && std::ranges::all_of(working, allows) &&
            home.store)
            homes.push_back(home);
    }
    return homes;
}

}  // namespace samovar::kernels
