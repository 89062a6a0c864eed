package oracle

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Kind is the type of a reply. Those that the wire marks with a byte of their own have its value.
type Kind byte

// The kinds of reply, each with the form that Reply.String gives it.
const (
	Status    Kind = '+' // OK
	Error     Kind = '-' // (error) ERR syntax error
	Integer   Kind = ':' // 42
	Bulk      Kind = '$' // "text", quoted as in Go
	Array     Kind = '*' // [1, "two"]
	Null      Kind = '_' // nil, which is also RESP2's null string
	Double    Kind = ',' // (double) 1.5
	Bool      Kind = '#' // (bool) t
	BigNumber Kind = '(' // (big) 12345678901234567890
	Verbatim  Kind = '=' // (verbatim) "txt:text"
	Map       Kind = '%' // {"field": 1}
	Set       Kind = '~' // (set) ["a", "b"]
	Push      Kind = '>' // (push) ["invalidate", ["k"]]
	NullArray Kind = 'N' // (nil array), in RESP2 only
	Closed    Kind = 'C' // (closed): the server hung up
)

var labels = map[Kind]string{
	Error: "(error) ", Double: "(double) ", Bool: "(bool) ", BigNumber: "(big) ", Verbatim: "(verbatim) ",
	Set: "(set) ", Push: "(push) ", Null: "nil", NullArray: "(nil array)", Closed: "(closed)",
}

// Reply is one reply as the wire gave it.
type Reply struct {
	Kind  Kind
	Text  string  // of a string, number or error
	Items []Reply // of an aggregate; a map alternates keys and values
}

// bare matches text that can go without quotes: it cannot be taken for a number or another kind,
// and has nothing invisible in it.
var bare = regexp.MustCompile(`^[A-Za-z]([ -~]*[!-~])?$`)

// String renders the reply on one line, in a form that keeps the kinds apart.
func (r Reply) String() string {
	body := r.Text
	switch r.Kind {
	case Status:
		if !bare.MatchString(r.Text) || r.Text == labels[Null] {
			body = "(status) " + strconv.Quote(r.Text)
		}
	case Error:
		if !bare.MatchString(r.Text) {
			body = strconv.Quote(r.Text)
		}
	case Bulk, Verbatim:
		body = strconv.Quote(r.Text)
	case Array, Set, Push:
		body = "[" + join(r.Items, 1) + "]"
	case Map:
		body = "{" + join(r.Items, 2) + "}"
	}
	return labels[r.Kind] + body
}

// join renders items in groups of the given size: one for a list, two for a map.
func join(items []Reply, size int) string {
	var groups []string
	for group := range slices.Chunk(items, size) {
		text := group[0].String()
		if len(group) == 2 {
			text += ": " + group[1].String()
		}
		groups = append(groups, text)
	}
	return strings.Join(groups, ", ")
}

// Sorted returns the reply with its items ordered by their text, for replies whose order means
// nothing. The pairs of a map stay together. Nested aggregates keep their order.
func (r Reply) Sorted() Reply {
	if r.Kind == Map {
		return r.SortedPairs()
	}
	return r.sorted(1)
}

// SortedPairs is Sorted for fields that alternate with values, as a map's do in RESP2.
func (r Reply) SortedPairs() Reply { return r.sorted(2) }

func (r Reply) sorted(size int) Reply {
	groups := slices.SortedFunc(slices.Chunk(r.Items, size), func(a, b []Reply) int {
		return strings.Compare(a[0].String(), b[0].String())
	})
	r.Items = slices.Concat(groups...)
	return r
}
