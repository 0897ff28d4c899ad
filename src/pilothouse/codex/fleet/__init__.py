"""The catalog across a node's link: the commands that a node serves, and the host made of them."""
