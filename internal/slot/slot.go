// Package slot maps keys to the hash slots of Redis Cluster.
package slot

import (
	"bytes"
	"strconv"
	"sync"
)

// Count is the number of slots.
const Count = 16384

// Of returns the slot of a key. If the key holds a hash tag, which is the
// text between its first "{" and the next "}", only the tag is hashed.
func Of(key []byte) int {
	if open := bytes.IndexByte(key, '{'); open >= 0 {
		if n := bytes.IndexByte(key[open+1:], '}'); n > 0 {
			key = key[open+1:][:n]
		}
	}
	return int(crc16(key) % Count)
}

// Tag returns the smallest decimal number that hashes to the slot.
func Tag(slot int) string { return strconv.Itoa(int(tags()[slot])) }

var tags = sync.OnceValue(func() *[Count]int32 {
	var tags [Count]int32
	var text []byte
	for n, left := int32(1), Count; left > 0; n++ {
		text = strconv.AppendInt(text[:0], int64(n), 10)
		if tag := &tags[Of(text)]; *tag == 0 {
			*tag = n
			left--
		}
	}
	return &tags
})

// crc16 is CRC-16/XMODEM. Every command pays for it, so it takes eight bytes a
// step: their lookups do not wait for each other.
func crc16(p []byte) (crc uint16) {
	t := &crcTables
	for ; len(p) >= 8; p = p[8:] {
		rest := t[5][p[2]] ^ t[4][p[3]] ^ t[3][p[4]] ^ t[2][p[5]] ^ t[1][p[6]] ^ t[0][p[7]]
		crc = t[7][p[0]^byte(crc>>8)] ^ t[6][p[1]^byte(crc)] ^ rest
	}
	if len(p) >= 4 {
		crc, p = t[3][p[0]^byte(crc>>8)]^t[2][p[1]^byte(crc)]^t[1][p[2]]^t[0][p[3]], p[4:]
	}
	for _, b := range p {
		crc = crc<<8 ^ t[0][b^byte(crc>>8)]
	}
	return crc
}

// crcTables[n][b] is the CRC of the byte b followed by n zero bytes.
var crcTables = func() (tables [8][256]uint16) {
	const polynomial = 0x1021
	for b := range 256 {
		crc := uint16(b) << 8
		for n := range tables {
			for range 8 {
				crc = crc<<1 ^ crc>>15*polynomial
			}
			tables[n][b] = crc
		}
	}
	return tables
}()
