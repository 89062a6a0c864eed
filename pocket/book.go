// Package pocket keeps track of hits that have yet to leak.
//
// A [Counter] holds its own pending decrements, one per instant and oldest
// first, so a million hits that leak together cost one entry. A [Book] has a
// pocket for each instant, which names the counters whose oldest decrement
// falls then. Draining a pocket leaks those decrements and moves each counter
// on to the pocket of its next one.
//
// Two invariants hold: a counter equals the sum of its decrements, and a
// counter with any decrement is in exactly one pocket. Instants here are
// milliseconds of store time.
package pocket

import (
	"math"
	"slices"

	"github.com/tidwall/btree"
)

// pageSize bounds the search for an owner: a crowded pocket has several pages.
const pageSize = 128

// BookingBytes is what a booking costs in memory, with its share of slack.
const BookingBytes = 6

// pageBytes is the same for a page.
const pageBytes = 72

// Owner names a counter to whoever keeps the book. It need not be unique.
type Owner = uint32

// Ticket says where a counter is booked: an instant, and a page of its pocket.
type Ticket uint64

func ticket(at int64, page uint16) Ticket { return Ticket(at)<<16 | Ticket(page) }

func (t Ticket) instant() int64 { return int64(t >> 16) }
func (t Ticket) page() uint16   { return uint16(t) }

// Book is a set of pockets in the order of their instants. The zero value is empty.
type Book struct {
	pages    btree.Map[Ticket, *page]
	bookings int
	pockets  int
	hits     Total
}

type page struct{ owners []Owner }

// Add books c in the pocket of its oldest decrement, if it has one, and records
// the place in c. Remove c before its oldest decrement changes.
func (b *Book) Add(c Counter, owner Owner) {
	if c.Len() == 0 {
		return
	}
	at, _ := c.Decrement(0)
	t, p := ticket(at, 0), (*page)(nil)
	b.pages.Descend(ticket(at, maxPage), func(last Ticket, lastPage *page) bool {
		if last.instant() == at {
			t, p = last, lastPage
		}
		return false
	})
	if p == nil {
		b.pockets++
	} else if len(p.owners) >= pageSize && t.page() < maxPage {
		t, p = t+1, nil
	}
	if p == nil {
		p = new(page)
		b.pages.Set(t, p)
	}
	p.owners = append(p.owners, owner)
	b.bookings++
	b.hits.Add(c.Count())
	c.setPage(t.page())
}

// Remove takes c out of the pocket that Add put it in.
func (b *Book) Remove(c Counter, owner Owner) {
	if c.Len() == 0 {
		return
	}
	t := c.Ticket()
	p, _ := b.pages.Get(t)
	last := len(p.owners) - 1
	for i, o := range slices.Backward(p.owners) {
		if o == owner {
			p.owners[i] = p.owners[last]
			break
		}
	}
	p.owners = p.owners[:last]
	b.bookings--
	b.hits.Add(-c.Count())
	if last == 0 {
		crowded := b.pages.Len() > b.pockets // else no pocket has a second page
		b.pages.Delete(t)
		if !crowded || !b.hasPocket(t.instant()) {
			b.pockets--
		}
	}
}

func (b *Book) hasPocket(at int64) (found bool) {
	b.pages.Ascend(ticket(at, 0), func(t Ticket, _ *page) bool {
		found = t.instant() == at
		return false
	})
	return found
}

// Adjust records that the count of a counter has changed by n while it stayed booked.
func (b *Book) Adjust(n int64) { b.hits.Add(n) }

// Next returns the earliest instant that has a pocket, or math.MaxInt64.
func (b *Book) Next() int64 {
	if t, _, ok := b.pages.Min(); ok {
		return t.instant()
	}
	return math.MaxInt64
}

// Due returns one booking whose instant has come. It stays until it is removed.
func (b *Book) Due(now int64) (Ticket, Owner, bool) {
	t, p, ok := b.pages.Min()
	if !ok || t.instant() > now {
		return 0, 0, false
	}
	return t, p.owners[len(p.owners)-1], true
}

// Len returns the number of counters that are booked.
func (b *Book) Len() int { return b.bookings }

// Pockets returns the number of instants at which a counter is booked.
func (b *Book) Pockets() int { return b.pockets }

// Hits returns the sum of the counters that are booked, up to the largest number.
func (b *Book) Hits() int64 { return b.hits.Int() }

// Bytes estimates the memory that the book takes.
func (b *Book) Bytes() int { return b.bookings*BookingBytes + b.pages.Len()*pageBytes }
