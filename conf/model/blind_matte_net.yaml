# The shipped remover's design without its guide, for tests in which no box is given.
defaults: [detailed_matte_net, _self_]
guided: false
