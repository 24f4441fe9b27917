package schema

import (
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/lockstep/lockstep/internal/core/jsonval"
)

// A keyword checks the values of some types, and tells the checker what fails.
type keyword struct {
	on    Types
	check func(c *Checker, v any)
}

// plainKeywords returns the keywords of s that apply no further schema.
func (b *builder) plainKeywords(s *jsonschema.Schema) []keyword {
	keywords := []keyword{
		listed("const", s.Constant),
		listed("enum", s.Enum),
		formatted(s.Format),
		required(s.Required, s.DependentRequired),
		sized(Object, "Properties", "member", s.MinProperties, s.MaxProperties),
		sized(Array, "Items", "item", s.MinItems, s.MaxItems),
		sized(String, "Length", "character", s.MinLength, s.MaxLength),
		bounded("minimum", ">=", s.Minimum, func(order int) bool { return order >= 0 }),
		bounded("exclusiveMinimum", ">", s.ExclusiveMinimum, func(order int) bool { return order > 0 }),
		bounded("maximum", "<=", s.Maximum, func(order int) bool { return order <= 0 }),
		bounded("exclusiveMaximum", "<", s.ExclusiveMaximum, func(order int) bool { return order < 0 }),
		multiple(s.MultipleOf),
	}
	if s.Pattern != nil {
		keywords = append(keywords, matching(b.pattern(s.Pattern)))
	}
	if s.UniqueItems {
		keywords = append(keywords, keyword{Array, checkUnique})
	}
	return slices.Clone(slices.DeleteFunc(keywords, func(k keyword) bool { return k.check == nil }))
}

func listed(name string, values []any) keyword {
	if values == nil {
		return keyword{}
	}
	types, keys := typesOf(values), make(map[string]bool, len(values))
	for _, v := range values {
		keys[string(appendKey(nil, v))] = true
	}
	message := mustBeOneOf(values)
	return keyword{anyType, func(c *Checker, v any) {
		if types&typeOf(v) == 0 || !keys[string(c.key(v))] {
			c.fail(name, message)
		}
	}}
}

func formatted(format string) keyword {
	message := "is not a valid " + format
	if bits := map[string]int{"int32": 32, "int64": 64}[format]; bits > 0 {
		return keyword{Integer, func(c *Checker, v any) {
			if _, err := strconv.ParseInt(string(v.(jsonval.Number)), 10, bits); errors.Is(err, strconv.ErrRange) {
				c.fail("format", message)
			}
		}}
	}
	valid := jsonschema.Formats[format]
	if valid == nil || format == "regex" { // the validator knows Go's syntax, not the caller's
		return keyword{}
	}
	return keyword{String, func(c *Checker, v any) {
		checked := !c.SkipFormats || c.RefuseBlankTimes && v == "" && isTime(format)
		if checked && !valid(v) {
			c.fail("format", message)
		}
	}}
}

// required returns the keywords required and dependentRequired.
func required(always []string, with map[string][]string) keyword {
	if len(always)+len(with) == 0 {
		return keyword{}
	}
	always, names := slices.Sorted(slices.Values(always)), slices.Sorted(maps.Keys(with))
	return keyword{Object, func(c *Checker, v any) {
		object := v.(map[string]any)
		c.require(object, always, "required", "is required")
		for _, name := range names {
			if _, given := object[name]; given {
				c.require(object, with[name], "dependentRequired", "is required with "+strconv.Quote(name))
			}
		}
	}}
}

func (c *Checker) require(object map[string]any, names []string, keyword, message string) {
	for _, name := range names {
		if _, given := object[name]; !given {
			enter(c, name)
			c.fail(keyword, message)
			c.leave()
		}
	}
}

// sized returns a pair of keywords such as minItems and maxItems, where -1 is none.
func sized(on Types, suffix, unit string, least, most int) keyword {
	if least <= 0 && most < 0 {
		return keyword{}
	}
	return keyword{on, func(c *Checker, v any) {
		var size int
		switch v := v.(type) {
		case string:
			size = len(v)
			if size < least*utf8.UTFMax || most >= 0 && size > most {
				size = utf8.RuneCountInString(v)
			}
		case []any:
			size = len(v)
		case map[string]any:
			size = len(v)
		}
		if size < least {
			c.fail("min"+suffix, fmt.Sprintf("must have at least %s but has %d", count(least, unit), size))
		} else if most >= 0 && size > most {
			c.fail("max"+suffix, fmt.Sprintf("must have at most %s but has %d", count(most, unit), size))
		}
	}}
}

func bounded(name, relation string, limit *big.Rat, holds func(order int) bool) keyword {
	if limit == nil {
		return keyword{}
	}
	exact := new(digitBuffer).parse(spell(limit))
	message := fmt.Sprintf("must be %s %s but found ", relation, spell(limit))
	return keyword{number, func(c *Checker, v any) {
		var buffer digitBuffer
		if n := v.(jsonval.Number); !holds(buffer.parse(n).compare(exact)) {
			c.fail(name, message+string(n))
		}
	}}
}

func multiple(step *big.Rat) keyword {
	if step == nil {
		return keyword{}
	}
	isMultiple, message := multiplesOf(step), "must be a multiple of "+string(spell(step))
	return keyword{number, func(c *Checker, v any) {
		if !isMultiple(c, v.(jsonval.Number)) {
			c.fail("multipleOf", message)
		}
	}}
}

func matching(p *pattern) keyword {
	message := fmt.Sprintf("does not match pattern '%s'", p.text)
	return keyword{String, func(c *Checker, v any) {
		if !c.matches(p, v.(string)) {
			c.fail("pattern", message)
		}
	}}
}

func checkUnique(c *Checker, v any) {
	seen := map[string]int{}
	for i, item := range v.([]any) {
		key := c.key(item)
		if first, repeated := seen[string(key)]; repeated {
			c.fail("uniqueItems", fmt.Sprintf("must not repeat an item, as it does at %d and %d", first, i))
			return
		}
		seen[string(key)] = i
	}
}

// key returns [appendKey] of v, which is good until the next call.
func (c *Checker) key(v any) []byte {
	if c.scratch == nil {
		c.scratch = c.firstScratch[:]
	}
	c.scratch = appendKey(c.scratch[:0], v)
	c.spend(1 + len(c.scratch)/keyBytesPerStep)
	return c.scratch
}

// appendKey appends a text that two values share exactly when JSON Schema takes
// them for equal.
func appendKey(dst []byte, v any) []byte {
	switch v := v.(type) {
	case string:
		dst = strconv.AppendInt(append(dst, 's'), int64(len(v)), 10)
		return append(append(dst, ':'), v...)
	case jsonval.Number:
		var buffer digitBuffer
		d := buffer.parse(v)
		dst = append(append(dst, "-0+"[d.sign+1]), d.digits...)
		return append(strconv.AppendInt(append(dst, 'e'), int64(d.point), 10), ';')
	case []any:
		dst = append(dst, '[')
		for _, item := range v {
			dst = appendKey(dst, item)
		}
		return append(dst, ']')
	case map[string]any:
		dst = append(dst, '{')
		for _, name := range slices.Sorted(maps.Keys(v)) {
			dst = appendKey(appendKey(dst, name), v[name])
		}
		return append(dst, '}')
	}
	return jsonval.Append(dst, v)
}
