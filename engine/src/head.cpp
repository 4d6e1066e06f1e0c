#include "head.h"

#include "llama-kv-cache.h"

namespace samovar {

std::unique_ptr<MultiTokenHead> MultiTokenHead::make(const Model& model,
                                                     llama_context_params params,
                                                     const kernels::RearrangedWeights& rearranged) {
    if (!model.has_head()) return nullptr;
    params.ctx_type = LLAMA_CONTEXT_TYPE_MTP;
    params.type_k = params.type_v = GGML_TYPE_F16;
    params.n_outputs_max = params.n_seq_max;
    llama_context_ptr context = model.new_context(params, rearranged);
    if (!context) return nullptr;
    llama_set_embeddings_nextn(context.get(), true, /*masked=*/true);
    return std::unique_ptr<MultiTokenHead>(
        new MultiTokenHead(std::move(context), llama_model_n_embd_out(model.get())));
}

MultiTokenHead::MultiTokenHead(llama_context_ptr context, size_t width)
    : context_(std::move(context)), batch_(llama_batch_ext_init(get())), width_(width) {}

void MultiTokenHead::observe(int position, const Tokens& tokens, const float* hidden) {
    if (position < seen_begin_ || position > seen_end()) seen_begin_ = position;
    seen_.resize(position - seen_begin_);
    hidden_.resize(seen_.size() * width_);
    done_ = std::min(done_, position);
    if (seen_.size() >= llama_n_batch(get())) {
        catch_up(position, std::nullopt);
        seen_.erase(seen_.begin(), seen_.end() - 1);
        hidden_.erase(hidden_.begin(), hidden_.end() - width_);
        seen_begin_ = position - 1;
    }
    seen_.insert(seen_.end(), tokens.begin(), tokens.end());
    hidden_.insert(hidden_.end(), hidden, hidden + tokens.size() * width_);
}

std::optional<Guess> MultiTokenHead::guess(int position, llama_token token, bool follows) {
    if (follows) {
        add(token, position, llama_get_embeddings_nextn_ith(get(), -1), true);
        if (!evaluate_batch()) return std::nullopt;
    } else if (position <= seen_begin_ || position > seen_end() || !catch_up(position, token)) {
        return std::nullopt;
    }
    return likeliest(get());
}

std::string MultiTokenHead::save_segment(int begin, int end) {
    if (!exactly<llama_kv_cache>(memory())) return {};
    catch_up(std::max(done_, std::min(end, seen_end())), std::nullopt);
    llama_memory_seq_cp(memory(), kLive, kScratch, begin, end);
    std::string blob = read_sequence(get(), kScratch, kWhole);
    llama_memory_seq_rm(memory(), kScratch, -1, -1);
    return blob;
}

void MultiTokenHead::load_segment(Bytes segment, int begin, int end) {
    catch_up(std::min(begin, std::max(done_, seen_end())), std::nullopt);
    if (!segment.empty() && !append_segment(get(), segment)) llama_memory_clear(memory(), true);
    done_ = seen_begin_ = end;
    seen_.clear();
    hidden_.clear();
}

void MultiTokenHead::forget_from(int position) {
    done_ = std::min(done_, position);
    // llama.cpp takes no batch that leaves a gap.
    if (!llama_memory_seq_rm(memory(), kLive, done_, -1) ||
        llama_memory_seq_pos_max(memory(), kLive) != done_ - 1 ||
        done_ < std::min(seen_begin_, position)) {
        llama_memory_clear(memory(), false);
        done_ = std::max(done_, std::min(seen_begin_, position));
    }
}

void MultiTokenHead::add(llama_token token, int position, const float* hidden, bool output) {
    const int index = llama_batch_ext_add_token(batch_.get(), kLive, token);
    llama_batch_ext_set_pos(batch_.get(), index, &position);
    llama_batch_ext_set_embd_state(batch_.get(), index, {hidden, 1, width_});
    llama_batch_ext_set_output_logits(batch_.get(), index, output);
}

bool MultiTokenHead::catch_up(int end, std::optional<llama_token> last) {
    forget_from(end);
    // Hidden states are not saved, so the first token after a restore goes without.
    const std::vector<float> unknown(width_);
    const int stop = end + last.has_value();
    for (int position = done_, count = 1; position < stop; ++position, ++count) {
        const int at = position - seen_begin_;
        add(position < end ? seen_[at] : *last, position,
            at > 0 ? &hidden_[(at - 1) * width_] : unknown.data(), position == end);
        const bool full = count % llama_n_batch(get()) == 0 || position + 1 == stop;
        if (full && !evaluate_batch()) return false;
    }
    done_ = end;
    return true;
}

bool MultiTokenHead::evaluate_batch() {
    const bool worked = llama_process(get(), LLAMA_PROCESS_TYPE_DECODE, batch_.get()) == 0;
    llama_batch_ext_clear(batch_.get());
    if (!worked) llama_memory_clear(memory(), true);
    return worked;
}

}  // namespace samovar
