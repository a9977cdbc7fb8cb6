weir_layer(testing weir_actors)
