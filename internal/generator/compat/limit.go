package compat

import (
	"cmp"
	"math/big"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/generator/model"
)

// opaqueKeywords are the constraints that are compared only by their text.
var opaqueKeywords = []string{
	"multipleOf", "uniqueItems", "pattern", "format", "not", "if", "then", "else", "dependentRequired",
	"dependentSchemas", "propertyNames", "patternProperties", "prefixItems", "contains", "minContains",
	"maxContains", "unevaluatedProperties", "unevaluatedItems", "contentEncoding",
}

// A side is one end of a range, with its keywords. Sign is 1 for a lower end.
type side struct {
	closed, open string
	sign         int64
}

var sides = []side{
	{"minimum", "exclusiveMinimum", 1}, {"maximum", "exclusiveMaximum", -1},
	{"minLength", "", 1}, {"maxLength", "", -1}, {"minItems", "", 1}, {"maxItems", "", -1},
	{"minProperties", "", 1}, {"maxProperties", "", -1},
}

func (p *pair) compareLimits() {
	before, after := p.was.Limits(), p.is.Limits()
	for _, side := range sides {
		was, is := side.end(before, p.was.Types), side.end(after, p.is.Types)
		if tighter := is.compare(was); tighter != 0 {
			p.changed(tighter > 0, tighter < 0, "%s, was %s", is.text, was.text)
		}
	}
	for _, keyword := range opaqueKeywords {
		if was, is := keywordText(p.was, keyword), keywordText(p.is, keyword); was != is {
			fewer, more := is != "" && !implies(keyword, was, is), was != "" && !implies(keyword, is, was)
			p.changed(fewer, more, "%s %.200s, was %.200s", keyword, cmp.Or(is, "none"), cmp.Or(was, "none"))
		}
	}
	if was, is := string(p.was.Default().JSON()), string(p.is.Default().JSON()); was != is {
		p.report(false, "", "has the default %s, was %s", cmp.Or(is, "none"), cmp.Or(was, "none"))
	}
}

// compareOutputFormat reports a format that a client's type may no longer hold.
func (p *pair) compareOutputFormat() {
	if was, is := p.was.Format(), p.is.Format(); was != "" && was != is && !implies("format", is, was) {
		p.changed(false, true, "format %s, was %s", cmp.Or(is, "none"), was)
	}
}

func keywordText(v value, keyword string) string {
	var texts []string
	for _, n := range v.All(keyword) {
		if keyword != "uniqueItems" || n.True() {
			texts = append(texts, cmp.Or(n.Text(), string(n.JSON())))
		}
	}
	slices.Sort(texts)
	return strings.Join(slices.Compact(texts), " and ")
}

// implies reports whether all that meets the value a of a keyword also meets b.
func implies(keyword, a, b string) bool {
	switch keyword {
	case "format":
		return a == "int32" && b == "int64" || b == "float" || b == "double" || b == "decimal" || b == "password"
	case "multipleOf":
		x, okX := new(big.Rat).SetString(a)
		y, okY := new(big.Rat).SetString(b)
		return okX && okY && x.Quo(x, y).IsInt()
	}
	return false
}

// An end is where a range stops, signed so that a greater one is tighter.
type end struct {
	value *big.Rat // nil for none
	open  int      // 1 when the value itself is excluded
	text  string
}

func (s side) end(limits []model.Limit, types model.Types) end {
	e := end{text: "no " + s.closed}
	if s.open == "" && s.sign > 0 {
		e.value = new(big.Rat) // no size is below zero
	}
	for _, l := range limits {
		if l.Keyword != s.closed && l.Keyword != s.open {
			continue
		}
		value, _ := new(big.Rat).SetString(l.Value.Text()) // the document has checked it
		stated := end{value: value.Mul(value, big.NewRat(s.sign, 1)), text: l.Keyword + " " + l.Value.Text()}
		if l.Keyword == s.open && value.IsInt() && types == model.Integer {
			value.Add(value, big.NewRat(1, 1))
		} else if l.Keyword == s.open {
			stated.open = 1
		}
		if stated.compare(e) >= 0 {
			e = stated
		}
	}
	return e
}

func (e end) compare(other end) int {
	if e.value == nil || other.value == nil {
		return pick(e.value == nil, 0, 1) - pick(other.value == nil, 0, 1)
	}
	return cmp.Or(e.value.Cmp(other.value), e.open-other.open)
}
