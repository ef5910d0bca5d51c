"""Equal-split kernel density on a street network, at a cost that the number of paths does not add to.

Following each path from each event takes time exponential in the bandwidth. But the kernel is the same for all
events, so a path's future depends only on the street that it enters and on its *reach*: what is left of the
bandwidth. All events therefore spread together, in steps of distance. Paths that enter one street in one step go
on as one, with their total mass and their mean reach. That moves no mass, and is exact for a path that is alone.

Lengths are in bandwidths, so a path starts with a reach of 1. An *arc* is a street in one direction. Arcs are sorted
by the junction that they leave: junction ``j`` has ``first_arc[j]`` up to ``first_arc[j + 1]``. Arc ``a`` has
``pieces[a]`` equal pieces, whose masses start at ``masses[first_piece[a]]``, and ``twin[a]`` runs the other way.
``arriving[step, 2 * a]`` is the mass that comes into the junction of ``a`` along that street in this step, and the
next item is the sum of mass times reach.

Only an arc's own junction writes its masses and what it delivers, so threads share no sums.

`snap`, at the end, puts the events on the streets beforehand.
"""

from libc.stdint cimport int64_t

from fastcrime_ext.compiled.lanes cimport prefetch

# How often a junction may pass mass on within one step. Only cycles of streets far shorter than a step get there,
# and an isolated one would never end. The mass that is due in the rest of the step then stays on that street.
cdef enum:
    _MOST_VISITS = 256
    _QUEUED = 64

MOST_VISITS = _MOST_VISITS


# Deliveries to later steps. They land all over `arriving`, so each waits here while its cache line is fetched.
cdef struct Deliveries:
    Py_ssize_t size
    double* slot[_QUEUED]
    double mass[_QUEUED]
    double reach[_QUEUED]


cdef inline double _ahead(double reach) noexcept nogil:
    """Four times the mass that Epanechnikov's kernel has within `reach` of its end."""
    return reach * reach * (3 - reach)


cdef inline double _spread(
    double mass, double reach, double first, double piece, Py_ssize_t pieces, double* masses
) noexcept nogil:
    """Carry `mass` over pieces, of which the first is `first` long, and return what is left at their end."""
    cdef Py_ssize_t at
    cdef double left, beyond, scale = mass / _ahead(reach)
    for at in range(pieces):
        beyond = reach - first - at * piece
        if beyond <= 0:
            masses[at] += mass
            return 0
        left = min(scale * _ahead(beyond), mass)
        masses[at] += mass - left
        mass = left
    return mass


cdef inline Py_ssize_t _step_of(double reach, Py_ssize_t steps) noexcept nogil:
    return min(<Py_ssize_t>((1 - reach) * steps), steps - 1)


cdef inline void _deliver(double* slot, double mass, double reach) noexcept nogil:
    slot[0] += mass
    slot[1] += mass * reach


cdef inline void _deliver_all(Deliveries* later) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(later.size):
        _deliver(later.slot[at], later.mass[at], later.reach[at])
    later.size = 0


cdef inline void _deliver_later(Deliveries* later, double* slot, double mass, double reach) noexcept nogil:
    if later.size == _QUEUED:
        _deliver_all(later)
    prefetch(slot)
    later.slot[later.size], later.mass[later.size], later.reach[later.size] = slot, mass, reach
    later.size += 1


def release(
    const double[::1] weights,
    const double[::1] along,
    const int64_t[::1] first_event,
    const int64_t[::1] forward,
    const int64_t[::1] twin,
    const double[::1] length,
    const int64_t[::1] pieces,
    const int64_t[::1] first_piece,
    Py_ssize_t start,
    Py_ssize_t stop,
    double[:, ::1] arriving,
    double[::1] masses,
):
    """Spread the events of a range of streets both ways, as far as the ends of their own street.

    Street ``s`` has the events ``first_event[s]`` up to ``first_event[s + 1]``, each a share `along` its arc
    ``forward[s]``, from 0 to 1. Cost: the pieces within reach on its street, for each event.
    """
    cdef Py_ssize_t street, event, side, arc, at, steps = arriving.shape[0]
    cdef double share, piece, mass, reach
    cdef Deliveries later
    later.size = 0
    with nogil:
        for street in range(start, stop):
            for side in range(2):
                arc = twin[forward[street]] if side else forward[street]
                piece = length[arc] / pieces[arc]
                for event in range(first_event[street], first_event[street + 1]):
                    share = 1 - along[event] if side else along[event]
                    at = min(<Py_ssize_t>(share * pieces[arc]), pieces[arc] - 1)
                    mass = _spread(
                        weights[event] / 2,
                        1,
                        (at + 1 - share * pieces[arc]) * piece,
                        piece,
                        pieces[arc] - at,
                        &masses[first_piece[arc] + at],
                    )
                    reach = 1 - (1 - share) * length[arc]
                    if mass > 0 and reach > 0:
                        _deliver_later(&later, &arriving[_step_of(reach, steps), 2 * twin[arc]], mass, reach)
        _deliver_all(&later)


def advance(
    Py_ssize_t step,
    const int64_t[::1] first_junction,
    const int64_t[::1] first_arc,
    const int64_t[::1] twin,
    const int64_t[::1] head,
    const double[::1] length,
    const int64_t[::1] pieces,
    const int64_t[::1] first_piece,
    Py_ssize_t start,
    Py_ssize_t stop,
    int64_t[::1] queue,
    int64_t[::1] visits,
    double[::1] waiting,
    double[:, ::1] arriving,
    double[::1] masses,
):
    """Split what arrives in one step among the other streets of each junction, for a range of groups.

    Group ``g`` has the junctions ``first_junction[g]`` up to ``first_junction[g + 1]``. A street shorter than a step
    must lie within one group: it may deliver in the same step, and its `head` is then queued again. `queue` and
    `visits` are scratch with an item a junction, and `waiting` is scratch like a row of `arriving`.
    Cost: the pieces within reach on each arc that mass enters.
    """
    cdef Py_ssize_t steps = arriving.shape[0]
    cdef Py_ssize_t group, low, high, junction, arc, back, front, rear, queued, streets, due
    cdef double total, moment, mass, reach, piece, left, share
    cdef double most = 1 - <double>step / steps, least = 1 - (step + 1.0) / steps
    cdef double* now = &arriving[step, 0]
    cdef Deliveries later
    later.size = 0
    with nogil:
        for group in range(start, stop):
            low, high = first_junction[group], first_junction[group + 1]
            queued = 0
            for junction in range(low, high):
                visits[junction] = 0  # Odd while it is queued.
                for arc in range(first_arc[junction], first_arc[junction + 1]):
                    if now[2 * arc] > 0:
                        queue[low + queued], visits[junction] = junction, 1
                        queued += 1
                        break
            front = low
            while queued:
                junction = queue[front]
                front = front + 1 if front + 1 < high else low
                queued -= 1
                visits[junction] += 1
                total = moment = 0
                for arc in range(first_arc[junction], first_arc[junction + 1]):
                    waiting[2 * arc], waiting[2 * arc + 1] = now[2 * arc], now[2 * arc + 1]
                    total += now[2 * arc]
                    moment += now[2 * arc + 1]
                    now[2 * arc] = now[2 * arc + 1] = 0
                streets = first_arc[junction + 1] - first_arc[junction]
                share = 1.0 / max(streets - 1, 1)
                for arc in range(first_arc[junction], first_arc[junction + 1]):
                    mass, reach = total, moment  # A dead end reflects.
                    if streets > 1:
                        mass, reach = total - waiting[2 * arc], moment - waiting[2 * arc + 1]
                    if not mass > 0:
                        continue
                    # The subtraction can leave a reach that is mere rounding.
                    reach = min(max(reach / mass, least + 1e-15), most)
                    piece = length[arc] / pieces[arc]
                    if visits[junction] >= 2 * _MOST_VISITS:
                        piece = max(piece, (reach - least) / pieces[arc])
                    left = _spread(mass * share, reach, piece, piece, pieces[arc], &masses[first_piece[arc]])
                    reach -= piece * pieces[arc]
                    if not (left > 0 and reach > 0):
                        continue
                    back, due = twin[arc], _step_of(reach, steps)
                    if due > step or visits[junction] >= 2 * _MOST_VISITS or not low <= head[arc] < high:
                        due = max(due, step + 1)
                        if due < steps:
                            _deliver_later(&later, &arriving[due, 2 * back], left, reach)
                        continue
                    _deliver(&now[2 * back], left, reach)
                    if not visits[head[arc]] & 1:
                        visits[head[arc]] += 1
                        rear = front + queued
                        queue[rear if rear < high else rear - (high - low)] = head[arc]
                        queued += 1
        _deliver_all(&later)


cdef inline Py_ssize_t _cell(double metres, double cell_m, Py_ssize_t cells) noexcept nogil:
    return <Py_ssize_t>min(max(metres / cell_m, 0.0), cells - 1.0)


def snap(
    const double[:, ::1] points,
    const double[:, ::1] spans,
    const int64_t[::1] first_listed,
    const int64_t[::1] listed,
    double west,
    double south,
    double cell_m,
    Py_ssize_t columns,
    double within_m,
    Py_ssize_t start,
    Py_ssize_t stop,
    int64_t[::1] nearest,
    double[::1] along,
):
    """Find, for a range of finite points, the nearest span `within_m`, or else the number of spans.

    A span is a straight line (x, y, x, y), and `along` is the share of the way to its nearest point. Of equally
    near ones the first is taken. Cell ``c`` of a grid lists ``listed[first_listed[c]:first_listed[c + 1]]``; its outer
    cells run on without end. Every point of a span must be within half a cell of a cell that lists it.
    Cost: the spans listed within the distance to the nearest.
    """
    cdef Py_ssize_t rows = (first_listed.shape[0] - 1) // columns, point, row, at, span, low, high, best
    cdef double x, y, reach, least, share, east, north, across, up, squared
    with nogil:
        for point in range(start, stop):
            x, y, reach = points[point, 0], points[point, 1], cell_m
            least, best = within_m * within_m, spans.shape[0]
            while True:
                low, high = _cell(x - west - reach, cell_m, columns), _cell(x - west + reach, cell_m, columns)
                for row in range(_cell(y - south - reach, cell_m, rows), _cell(y - south + reach, cell_m, rows) + 1):
                    for at in range(first_listed[row * columns + low], first_listed[row * columns + high + 1]):
                        span = listed[at]
                        east, north = x - spans[span, 0], y - spans[span, 1]
                        across, up = spans[span, 2] - spans[span, 0], spans[span, 3] - spans[span, 1]
                        share = max((east * across + north * up) / (across * across + up * up), 0.0)
                        if share < 1:
                            east, north = east - share * across, north - share * up
                        else:  # Measured from the end itself, so that spans which meet there tie exactly.
                            share, east, north = 1, x - spans[span, 2], y - spans[span, 3]
                        squared = east * east + north * north
                        if squared < least or (squared == least and span < best):
                            least, best, along[point] = squared, span, share
                if (reach - cell_m / 2) * (reach - cell_m / 2) >= least:
                    break
                reach *= 2
            nearest[point] = best
