package data

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"seep/commands/exec"
	"seep/commands/parse"
	"seep/internal/resp"
	"seep/store"
)

var (
	errIncrementNotInteger = errors.New("Increment is not an integer or out of range")
	errIncrementNotFloat   = errors.New("Increment is not a valid float")
	errIncrementInfinite   = errors.New("BYFLOAT increment cannot be Infinity")
	errValueInfinite       = errors.New("value cannot be Infinity")
	errAppliedOverflow     = errors.New("applied increment would overflow")
	errAppliedInfinite     = errors.New("applied increment would be Infinity")
	errBoundsCrossed       = errors.New("LBOUND can't be greater than UBOUND")
	errENXAlone            = errors.New("ENX flag requires an expiration")
)

// increxOptions are those of INCREX. Unlike SET, it takes each only once.
type increxOptions struct {
	by, lower, upper, saturate, expiry, enx choice

	byInt   int64
	byFloat *big.Float // nil unless BYFLOAT was given
}

func (o *increxOptions) parse(args [][]byte) (err error) {
	o.byInt = 1
	for len(args) > 0 && err == nil {
		switch option := args[0]; {
		case o.by.name == "" && (parse.Is(option, "byint") || parse.Is(option, "byfloat")):
			if args, err = o.by.take("by", args, true); err == nil {
				err = o.parseIncrement(parse.Is(option, "byfloat"))
			}
		case o.lower.name == "" && parse.Is(option, "lbound"):
			args, err = o.lower.take("LBOUND", args, true)
		case o.upper.name == "" && parse.Is(option, "ubound"):
			args, err = o.upper.take("UBOUND", args, true)
		case o.saturate.name == "" && parse.Is(option, "saturate"):
			args, err = o.saturate.take("saturate", args, false)
		case o.enx.name == "" && parse.Is(option, "enx"):
			args, err = o.enx.take("enx", args, false)
		case o.expiry.name == "":
			args, err = o.expiry.takeExpiry(args, "persist")
		default:
			err = parse.ErrSyntax
		}
		if o.enx.name != "" && o.expiry.name == "persist" {
			err = parse.ErrSyntax
		}
	}
	return err
}

func (o *increxOptions) parseIncrement(float bool) error {
	var ok bool
	if !float {
		if o.byInt, ok = resp.ParseInt(o.by.arg); !ok {
			return errIncrementNotInteger
		}
		return nil
	}
	if o.byFloat, ok = parseLongDouble(o.by.arg); !ok {
		return errIncrementNotFloat
	}
	if o.byFloat.IsInf() {
		return errIncrementInfinite
	}
	return nil
}

// load returns the key's number as text, and the deadline that a change gives the key.
func (o *increxOptions) load(c *exec.Call) (text []byte, deadline int64, err error) {
	if o.enx.name != "" && o.expiry.name == "" {
		return nil, 0, errENXAlone
	}
	if deadline, err = o.expiry.deadline(c); err != nil {
		return nil, 0, err
	}
	if old := c.Key(0).Deadline(); o.expiry.name == "" || o.enx.name != "" && old != 0 {
		deadline = old
	}
	if text, err = c.Key(0).Get(store.String); text == nil {
		text = append(c.Scratch(), '0')
	}
	return text, deadline, err
}

// parseBounds reads LBOUND and UBOUND over the bounds of their type.
func parseBounds[N any](o *increxOptions, bounds [2]N, read func([]byte) (N, bool), want string) (lower, upper N, err error) {
	for i, given := range [...]*choice{&o.lower, &o.upper} {
		if given.name == "" {
			continue
		}
		var ok bool
		if bounds[i], ok = read(given.arg); !ok {
			return lower, upper, fmt.Errorf("%s is not %s", given.name, want)
		}
	}
	return bounds[0], bounds[1], nil
}

func increx(c *exec.Call) error {
	var o increxOptions
	if err := o.parse(c.Args[1:]); err != nil {
		return err
	}
	if o.byFloat != nil {
		return increxFloat(c, &o)
	}
	return increxInteger(c, &o)
}

func increxInteger(c *exec.Call, o *increxOptions) error {
	lower, upper, err := parseBounds(o, [2]int64{math.MinInt64, math.MaxInt64}, resp.ParseInt, "an integer or out of range")
	if err != nil {
		return err
	}
	if lower > upper {
		return errBoundsCrossed
	}
	text, deadline, err := o.load(c)
	if err != nil {
		return err
	}
	old, err := parse.Int(text)
	if err != nil {
		return err
	}

	sum, overflow := parse.AddChecked(old, o.byInt)
	if overflow != nil {
		sum = math.MaxInt64
		if o.byInt < 0 {
			sum = math.MinInt64
		}
	}
	value := min(max(sum, lower), upper)
	switch {
	case (overflow != nil || value != sum) && o.saturate.name == "":
		value = old
	case (value-old < 0) != (value < old):
		return errAppliedOverflow
	default:
		c.Key(0).Set(store.String, strconv.AppendInt(c.Scratch(), value, 10), deadline)
	}
	c.Reply.Array(2)
	c.Reply.Int(value)
	return c.Reply.Int(value - old)
}

func increxFloat(c *exec.Call, o *increxOptions) error {
	lower, upper, err := parseBounds(o, longDoubleRange(), parseLongDouble, "a valid float")
	if err != nil {
		return err
	}
	if lower.Cmp(upper) > 0 {
		return errBoundsCrossed
	}
	text, deadline, err := o.load(c)
	if err != nil {
		return err
	}
	old, ok := parseLongDouble(text)
	switch {
	case !ok:
		return errNotFloat
	case old.IsInf():
		return errValueInfinite
	}

	value, outside := sumOfLongDoubles(old, o.byFloat), true
	switch {
	case value.Cmp(upper) > 0:
		value = upper
	case value.Cmp(lower) < 0:
		value = lower
	default:
		outside = value.IsInf()
	}
	refused := outside && o.saturate.name == ""
	if refused {
		value = old
	}
	applied := sumOfLongDoubles(value, new(big.Float).Neg(old))
	if applied.IsInf() {
		return errAppliedInfinite
	}
	text = formatLongDouble(value)
	if !refused {
		c.Key(0).Set(store.String, text, deadline)
	}
	c.Reply.Array(2)
	c.Reply.Decimal(text)
	return c.Reply.Decimal(formatLongDouble(applied))
}
