weir_layer(json weir_config weir_messages)
