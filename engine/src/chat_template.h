#pragma once

#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "chat.h"
#include "model.h"

namespace samovar {

using Turn = std::tuple<std::string, std::string, std::string>;  // role, text, reasoning

enum class Ending {
    kNothing,
    kNewReply,  // the generation prompt
    kOpenReply  // the last message, left open to go on with
};

// A model's Jinja chat template. Throws EngineError where the template does.
class ChatTemplate {
  public:
    ChatTemplate(const Model& model, const std::string& source);

    // `arguments` maps template variables to JSON. The result also says how to parse the reply.
    common_chat_params render(const std::vector<Turn>& turns, Ending ending, bool thinking,
                              const std::map<std::string, std::string>& arguments) const;

  private:
    common_chat_templates_ptr templates_;
};

}  // namespace samovar
