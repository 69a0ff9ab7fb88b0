# The three arithmetics in which the one elimination runs.


cdef struct Wide:
    # The nonnegative number mantissa * 2**(256 * scale), which neither overflows nor underflows.
    # The mantissa is within a factor of 2**128 of 1, or else it is 0 and the scale is ignored.
    double mantissa
    double scale


cdef struct Flow:
    # An edge of a Laplacian and the flow along it. They multiply as the dual number weight + flow * e, where e**2 = 0.
    double weight
    double flow


ctypedef fused number:
    double
    Wide
    Flow


ctypedef fused real:
    double
    Wide


cdef extern from *:
    const double TWO_128 "0x1p128"
    const double TWO_256 "0x1p256"


cdef inline Wide wide(double mantissa, double scale) noexcept nogil:
    """Normalise a mantissa that is at most one step out of range."""
    if mantissa >= TWO_128:
        return Wide(mantissa * (1 / TWO_256), scale + 1)
    if mantissa < 1 / TWO_128:
        return Wide(mantissa * TWO_256, scale - 1)
    return Wide(mantissa, scale)


cdef inline number plus(number a, number b) noexcept nogil:
    if number is double:
        return a + b
    elif number is Flow:
        return Flow(a.weight + b.weight, a.flow + b.flow)
    else:
        if a.mantissa == 0 or (b.mantissa != 0 and b.scale > a.scale):
            a, b = b, a
        if a.scale == b.scale:
            return wide(a.mantissa + b.mantissa, a.scale)
        return wide(a.mantissa + b.mantissa * (1 / TWO_256), a.scale) if a.scale == b.scale + 1 else a


cdef inline number times(number a, number b) noexcept nogil:
    if number is double:
        return a * b
    elif number is Flow:
        return Flow(a.weight * b.weight, a.flow * b.weight + a.weight * b.flow)
    else:
        return wide(a.mantissa * b.mantissa, a.scale + b.scale)


cdef inline number over(number a, number pivot) noexcept nogil:
    if number is double:
        return a / pivot
    elif number is Flow:
        return Flow(a.weight / pivot.weight, (a.flow - a.weight / pivot.weight * pivot.flow) / pivot.weight)
    else:
        return wide(a.mantissa / pivot.mantissa, a.scale - pivot.scale)


cdef inline bint is_zero(number a) noexcept nogil:
    if number is double:
        return a == 0
    elif number is Flow:
        return a.weight == 0 and a.flow == 0
    else:
        return a.mantissa == 0


cdef inline void assign(number* out, double value) noexcept nogil:
    """Store 0 or 1."""
    if number is double:
        out[0] = value
    elif number is Flow:
        out[0] = Flow(value, 0)
    else:
        out[0] = Wide(value, 0)
