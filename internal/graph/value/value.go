// Package value converts typed graph values between JSON, text and the form in
// which a database holds them.
package value

import (
	"bytes"
	"cmp"
	"database/sql/driver"
	"encoding/binary"
	"iter"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/internal/graph/model"
)

// A Value is a value in its SQL form, which is bound and scanned as it stands.
// Its [model.Type] says how to read it:
//
//	null          nil
//	String, enum  string
//	Bool          int64, 0 or 1
//	integers      int64; a U64 above that range is 8 big-endian bytes
//	F64           float64
//	F32           float64, the shortest decimal of the rounded value, so that a
//	              stored 0.1 equals the literal 0.1
//	Date          int64 days since 1970
//	DateTime      int64 microseconds since 1970
//	Vector        []byte, see [Floats]
//	list          []byte, see [List] and [Items]
//	Blob          string, see [BlobOf]; or []byte, content yet to be stored
//
// Equal values of one type have the same form. A sum, which is never stored, is a
// *big.Int where it is beyond 64 bits.
type Value = driver.Value

// Bool returns the form of a Bool.
func Bool(b bool) Value {
	if b {
		return int64(1)
	}
	return int64(0)
}

// Uint returns the form of an unsigned integer.
func Uint(n uint64) Value {
	if n <= math.MaxInt64 {
		return int64(n)
	}
	return binary.BigEndian.AppendUint64(nil, n)
}

// Number returns the form of a decimal literal: an integer where one holds it
// exactly, else the nearest float.
func Number(text string) Value {
	if v, ok := integer(text); ok {
		return v
	}
	f, _ := strconv.ParseFloat(text, 64) // an overflow is infinite, and compares as it should
	return f
}

// Float returns a number of any type as a float.
func Float(v Value) float64 {
	switch v := v.(type) {
	case int64:
		return float64(v)
	case float64:
		return v
	}
	f, _ := Exact(v).Float64()
	return f
}

// Whole returns the form of an integer of any size.
func Whole(n *big.Int) Value {
	switch {
	case n.IsInt64():
		return n.Int64()
	case n.IsUint64():
		return Uint(n.Uint64())
	}
	return n
}

// Fit returns the value of a scalar type that equals v, which is of that type or
// another numeric one. It reports whether there is such a value.
func Fit(v Value, t model.Type) (Value, bool) {
	switch _, isFloat := v.(float64); {
	case v == nil || !t.Numeric():
		return v, v != nil
	case !t.Integer():
		return Float(v), Compare(Float(v), v) == 0
	case isFloat:
		whole, accuracy := Exact(v).Int(nil)
		return Whole(whole), accuracy == big.Exact && fits(t.Scalar, Whole(whole))
	}
	return v, fits(t.Scalar, v)
}

// large returns a U64 that is held as bytes.
func large(v Value) uint64 {
	if b, ok := v.([]byte); ok && len(b) == 8 {
		return binary.BigEndian.Uint64(b)
	}
	return 0
}

// Size returns about how many bytes some values take.
func Size(values ...Value) int {
	size := 16 * len(values)
	for _, v := range values {
		switch v := v.(type) {
		case string:
			size += len(v)
		case []byte:
			size += len(v)
		}
	}
	return size
}

// Equal reports whether two values of one type are the same. Null equals null.
func Equal(a, b Value) bool {
	if x, ok := a.([]byte); ok {
		y, ok := b.([]byte)
		return ok && bytes.Equal(x, y)
	}
	return a == b
}

// Compare orders two values of like type, with null first. Numbers of
// different types compare exactly.
func Compare(a, b Value) int {
	switch x := a.(type) {
	case nil:
		if b == nil {
			return 0
		}
		return -1
	case string:
		if y, ok := b.(string); ok {
			return cmp.Compare(x, y)
		}
	case int64:
		if y, ok := b.(int64); ok {
			return cmp.Compare(x, y)
		}
	case float64:
		if y, ok := b.(float64); ok {
			return cmp.Compare(x, y)
		}
	case []byte:
		if y, ok := b.([]byte); ok {
			return bytes.Compare(x, y)
		}
	}
	if b == nil {
		return 1
	}
	return Exact(a).Cmp(Exact(b))
}

// Exact returns a number of any type without rounding.
func Exact(v Value) *big.Float {
	switch v := v.(type) {
	case int64:
		return new(big.Float).SetInt64(v)
	case float64:
		return big.NewFloat(v)
	case *big.Int:
		return new(big.Float).SetInt(v)
	}
	return new(big.Float).SetUint64(large(v))
}

// Floats returns the components of a vector, or none for null.
func Floats(v Value) []float32 {
	b, _ := v.([]byte)
	floats := make([]float32, len(b)/4)
	for i := range floats {
		floats[i] = math.Float32frombits(binary.LittleEndian.Uint32(b[4*i:]))
	}
	return floats
}

// Distance returns the Euclidean distance between a vector and another of its length.
func Distance(v Value, other []float32) float64 {
	b, squares := v.([]byte), 0.0
	for i, f := range other {
		d := float64(math.Float32frombits(binary.LittleEndian.Uint32(b[4*i:]))) - float64(f)
		squares += d * d
	}
	return math.Sqrt(squares)
}

// A list is listMark, then each item as a tag and eight bytes. For a string
// those are its length, and its text follows.
const (
	listMark  = '['
	tagInt    = 'i'
	tagLarge  = 'u'
	tagFloat  = 'f'
	tagString = 's'
	// No stored list has these.
	tagBytes = 'b'
	tagOther = 'o'
)

// List returns the form of a list of non-null scalars.
func List(items []Value) Value { return AppendKey([]byte{listMark}, items...) }

// AppendKey appends bytes that tell some values from all others of the same types.
// For scalars they are part of the storage format.
func AppendKey(dst []byte, values ...Value) []byte {
	tagged := func(tag byte, n uint64) []byte { return binary.BigEndian.AppendUint64(append(dst, tag), n) }
	for _, v := range values {
		switch v := v.(type) {
		case int64:
			dst = tagged(tagInt, uint64(v))
		case float64:
			dst = tagged(tagFloat, math.Float64bits(v))
		case string:
			dst = append(tagged(tagString, uint64(len(v))), v...)
		case []byte:
			if len(v) == 8 {
				dst = tagged(tagLarge, large(v))
			} else {
				dst = append(tagged(tagBytes, uint64(len(v))), v...)
			}
		case *big.Int:
			dst = v.Append(append(dst, tagOther), 10)
		default:
			dst = append(dst, tagOther)
		}
	}
	return dst
}

// Items returns the items of a list, or none for null.
func Items(v Value) []Value { return slices.Collect(items(v)) }

// Has reports whether one of a list's items equals a value of like type.
func Has(list, v Value) bool {
	for item := range items(list) {
		if Compare(item, v) == 0 {
			return true
		}
	}
	return false
}

func items(v Value) iter.Seq[Value] {
	return func(yield func(Value) bool) {
		b, _ := v.([]byte)
		for b = b[min(1, len(b)):]; len(b) >= 9; {
			var item Value
			tag, n := b[0], binary.BigEndian.Uint64(b[1:])
			switch b = b[9:]; tag {
			case tagInt:
				item = int64(n)
			case tagFloat:
				item = math.Float64frombits(n)
			case tagString:
				n = min(n, uint64(len(b)))
				item, b = string(b[:n]), b[n:]
			default:
				item = Uint(n)
			}
			if !yield(item) {
				return
			}
		}
	}
}
