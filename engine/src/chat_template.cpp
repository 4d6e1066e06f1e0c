#include "chat_template.h"

#include "library.h"

namespace samovar {

ChatTemplate::ChatTemplate(const Model& model, const std::string& source) {
    try {
        templates_ = common_chat_templates_init(model.get(), source);
    } catch (const std::exception&) {
        // llama.cpp rethrows a sliced copy, which has lost the reason.
        throw EngineError("it is not valid Jinja");
    }
}

common_chat_params ChatTemplate::render(const std::vector<Turn>& turns, Ending ending,
                                        bool thinking,
                                        const std::map<std::string, std::string>& arguments) const {
    common_chat_templates_inputs inputs;
    for (const auto& [role, text, reasoning] : turns) {
        common_chat_msg& message = inputs.messages.emplace_back();
        message.role = role;
        message.content = text;
        message.reasoning_content = reasoning;
    }
    inputs.add_generation_prompt = ending == Ending::kNewReply;
    if (ending == Ending::kOpenReply) inputs.continue_final_message = COMMON_CHAT_CONTINUATION_AUTO;
    inputs.reasoning_format = COMMON_REASONING_FORMAT_DEEPSEEK;
    inputs.enable_thinking = thinking;
    inputs.chat_template_kwargs = arguments;
    try {
        return common_chat_templates_apply(templates_.get(), inputs);
    } catch (const std::exception& error) {
        throw EngineError(error.what());
    }
}

}  // namespace samovar
