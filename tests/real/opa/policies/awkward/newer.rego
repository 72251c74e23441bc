package awkward.newer

import future.keywords.in
import future.keywords.not
import input.event.parameters as p

whole_negation contains "call" if not count(p.a) == 1

whole_negation contains "body" if not { "a" in p.a }
