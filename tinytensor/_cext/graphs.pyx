"""Searches over the nodes of the tape. They run no rule, and only tell a pass which nodes to run.

A node's `order` is its number negated, so an input's is always higher than its consumer's.
"""

from tinytensor._cext.tensor cimport Edge


cdef list reachable(object roots, object oldest):
    """The nodes behind the edges `roots`, as far back as the order `oldest`. Inputs come first."""
    cdef dict reached = {root.node.order: root.node for root in roots}
    cdef list unvisited = list(reached.values())
    cdef Edge edge
    while unvisited:
        for edge in unvisited.pop().edges:
            if edge is not None:
                order = edge.node.order
                if order not in reached and order <= oldest:
                    reached[order] = edge.node
                    unvisited.append(edge.node)
    return [reached[order] for order in sorted(reached, reverse=True)]


def nodes_between(roots, targets):
    """The nodes whose gradient the targets depend on, and those of them that must also run."""
    cdef set needed = {target.node for target in targets}, to_run = set()
    cdef Edge edge
    for node in reachable(roots, max([node.order for node in needed])):
        for edge in node.edges:
            if edge is not None and edge.node in needed:
                needed.add(node)
                to_run.add(node)
                break
    return needed, to_run


def last_uses(roots):
    """For each node behind `roots`, the order of the consumer that backward will run last."""
    cdef dict orders = {}
    cdef Edge edge
    for node in reachable(roots, 0):
        for edge in node.edges:
            if edge is not None:
                orders.setdefault(edge.node, node.order)
    return orders
