weir_layer(core weir_messages spdlog::spdlog CCTZ::cctz)
