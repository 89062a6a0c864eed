package resp

import (
	"bytes"
	"math"
	"strconv"
)

// The replies here have a type of their own only in RESP3.

// Bool writes a boolean, which RESP2 shows as 1 or 0.
func (w *Writer) Bool(b bool) error {
	switch {
	case w.Proto < 3:
		return w.Flag(b)
	case b:
		w.Buf = append(w.Buf, "#t\r\n"...)
	default:
		w.Buf = append(w.Buf, "#f\r\n"...)
	}
	return w.err
}

// Double writes a number, which RESP2 shows as a string.
func (w *Writer) Double(f float64) error {
	return w.numeral(',', AppendFloat(make([]byte, 0, 32), f))
}

// Decimal writes a double that is already text, and may have more digits than a float64.
func (w *Writer) Decimal(text []byte) error { return w.numeral(',', text) }

// BigNumber writes an integer of any size, which RESP2 shows as a string. The digits hold no line end.
func (w *Writer) BigNumber(digits string) error { return w.numeral('(', []byte(digits)) }

// Verbatim writes text with the three letters that name its format, which RESP2 leaves out.
func (w *Writer) Verbatim(format, text string) error {
	if w.Proto < 3 {
		return w.BulkString(text)
	}
	w.header('=', len(format)+len(":")+len(text))
	w.Buf = append(append(append(append(w.Buf, format...), ':'), text...), "\r\n"...)
	return w.err
}

func (w *Writer) numeral(kind byte, text []byte) error {
	if w.Proto < 3 {
		return w.Bulk(text)
	}
	w.Buf = append(append(append(w.Buf, kind), text...), "\r\n"...)
	return w.err
}

// AppendFloat appends the shortest text that reads back as f, laid out as Redis does.
func AppendFloat(dst []byte, f float64) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, "nan"...)
	case math.IsInf(f, 1):
		return append(dst, "inf"...)
	case math.IsInf(f, -1):
		return append(dst, "-inf"...)
	case f != 0 && f == math.Trunc(f) && math.Abs(f) <= 1<<62:
		return strconv.AppendInt(dst, int64(f), 10)
	}
	mantissa, power, _ := bytes.Cut(strconv.AppendFloat(make([]byte, 0, 32), f, 'e', -1, 64), []byte("e"))
	exponent, _ := strconv.Atoi(string(power))
	digits := len(bytes.TrimPrefix(mantissa, []byte("-")))
	if digits > 1 {
		digits-- // the point
	}
	zeros := exponent - (digits - 1) // after the digits or, if negative, the decimal places
	if zeros >= 0 && zeros < 8 || zeros < 0 && (zeros > -7 || exponent > -4 && exponent < 4) {
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	}
	dst = append(append(dst, mantissa...), 'e', power[0])
	return append(dst, bytes.TrimLeft(power[1:], "0")...)
}
