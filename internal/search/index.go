// Package search ranks an API's tools against a plain task phrase, such as
// "close an issue".
//
// A tool ranks high when it has the phrase's rare words in prominent places,
// when the phrase leaves little of the tool's own name or title unexplained,
// and when its method does what the phrase's verb asks.
package search

import (
	"math"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/surface"
)

// How much a word counts for in each part of a tool.
const (
	inName        = 1.0
	inTitle       = 1.0
	inPath        = 0.8
	inLead        = 0.55 // the description's first sentence
	inArgument    = 0.4
	inEnum        = 0.4
	inDescription = 0.3
	inArgumentDoc = 0.15
)

// describedBytes bounds how much of a description is read. What comes later is
// mostly notes on access and limits, which every tool shares.
const describedBytes = 600

// An Index finds tools. It is safe for concurrent use.
type Index struct {
	tools  []*surface.Tool
	byName map[string]int32
	facts  []facts
	terms  map[string]*term
}

// facts is what ranking needs to know of a tool besides its words.
type facts struct {
	intent intent
	// mass sums the rarity of the words in each label.
	mass [labelCount]float32
	// prior is below 1 for a tool that is seldom the one wanted.
	prior float32
}

// A label is a short text that says what a tool is.
type label uint8

const (
	labelName label = iota
	labelTitle
	labelPath
	labelCount
)

// A term is a stem, or two stems that stand side by side.
type term struct {
	postings []posting
	rarity   float32
}

type posting struct {
	tool   int32
	weight float32
	labels uint8 // a bit for each label that has the term
}

// New indexes tools. Operations must hold those that the tools' routes name.
func New(tools []*surface.Tool, operations []*surface.Operation) *Index {
	byID := make(map[string]*surface.Operation, len(operations))
	for _, op := range operations {
		byID[op.ID] = op
	}
	b := builder{
		Index: &Index{
			tools:  tools,
			byName: make(map[string]int32, len(tools)),
			facts:  make([]facts, len(tools)),
			terms:  map[string]*term{},
		},
		stems: map[string]string{},
	}
	for i, t := range tools {
		b.tool = int32(i)
		b.add(t, byID)
	}
	b.weigh()
	return b.Index
}

type builder struct {
	*Index
	tool  int32
	stems map[string]string
}

func (b *builder) add(t *surface.Tool, operations map[string]*surface.Operation) {
	b.byName[t.Name] = b.tool
	f := &b.facts[b.tool]
	f.prior = 1

	description := strings.TrimSpace(strings.TrimPrefix(t.Description, t.Title))
	description = description[:min(len(description), describedBytes)]
	lead, rest := firstSentence(description)
	title := t.Title
	if title == "" {
		title = lead
	}
	b.label(t.Name, inName, labelName)
	b.label(title, inTitle, labelTitle)
	b.text(lead, inLead)
	b.text(rest, inDescription)
	for _, route := range t.Routes {
		if op := operations[route.Operation]; op != nil {
			b.label(literals(op.Path), inPath, labelPath)
			f.intent |= intentOf(op, t, title)
		}
	}
	b.arguments(t.Input)
	if about := strings.ToLower(title + " " + lead); strings.Contains(about, "deprecated") || strings.Contains(about, "legacy") {
		f.prior = 0.8
	}
}

func firstSentence(text string) (first, rest string) {
	end := len(text)
	for _, stop := range []string{". ", ".\n", "\n\n"} {
		if i := strings.Index(text[:end], stop); i >= 0 {
			end = i
		}
	}
	return text[:end], text[end:]
}

// literals returns a path template without its variables.
func literals(path string) string {
	var out strings.Builder
	for path != "" {
		var literal string
		literal, path, _ = strings.Cut(path, "{")
		out.WriteString(literal)
		_, path, _ = strings.Cut(path, "}")
	}
	return out.String()
}

// intentOf trusts a general verb that leads the title or stands in the name,
// as many APIs do everything by POST, and otherwise the method.
func intentOf(op *surface.Operation, t *surface.Tool, title string) intent {
	var said intent
	for word := range words(title) {
		said = verbIntent(word)
		break
	}
	if said == 0 {
		for word := range words(t.Name) {
			if said = verbIntent(word); said != 0 && !strings.EqualFold(word, op.Method) {
				break
			}
			said = 0
		}
	}
	item := strings.HasSuffix(strings.TrimSuffix(op.Path, "/"), "}")
	switch {
	case t.ReadOnly && said == lists:
		return lists
	case t.ReadOnly && item:
		return reads
	case t.ReadOnly:
		return reads | lists
	case op.Method == http.MethodDelete:
		return deletes
	case op.Method == http.MethodPatch:
		return updates
	case op.Method == http.MethodPut:
		return updates | said&(creates|deletes)
	case said != 0:
		return said
	case item:
		return updates | acts
	}
	return creates | acts
}

// verbIntent returns the intent of a general verb, which may be in the third person.
func verbIntent(word string) intent {
	l := lang()
	for _, form := range []string{word, strings.TrimSuffix(word, "s")} {
		if l.general[form] {
			return l.verbs[form]
		}
	}
	return 0
}

// arguments indexes the names, choices and descriptions of a tool's arguments.
func (b *builder) arguments(input surface.Schema) {
	type choices struct {
		Enum []jsontext.Value `json:"enum"`
	}
	var schema struct {
		Properties map[string]struct {
			choices
			Description string    `json:"description"`
			AnyOf       []choices `json:"anyOf"`
			OneOf       []choices `json:"oneOf"`
		} `json:"properties"`
	}
	if json.Unmarshal(input, &schema) != nil {
		return // the tool is still found by its other words
	}
	for name, p := range schema.Properties {
		b.text(name, inArgument)
		lead, _ := firstSentence(p.Description)
		b.text(lead, inArgumentDoc)
		for _, c := range append(append(p.AnyOf, p.OneOf...), p.choices) {
			for _, value := range c.Enum {
				b.text(string(value), inEnum)
			}
		}
	}
}

func (b *builder) text(text string, weight float32) {
	for word := range words(text) {
		if s := b.stem(word); s != "" {
			b.post(s, weight, 0)
		}
	}
}

// label indexes a text's words and its pairs of neighbours. General verbs are
// matched by intent, so a label is explained without them.
func (b *builder) label(text string, weight float32, l label) {
	previous := ""
	for word := range words(text) {
		s := b.stem(word)
		switch {
		case s == "":
		case verbIntent(word) != 0 && !plural(word), previous == "" && verbIntent(word) != 0:
			b.post(s, weight, 0)
		default:
			b.post(s, weight, 1<<l)
			if previous != "" {
				b.post(pair(previous, s), weight, 0)
			}
			previous = s
		}
	}
}

func pair(a, b string) string { return a + " " + b }

// stem returns "" for a word that says nothing.
func (b *builder) stem(word string) string {
	s, ok := b.stems[word]
	if !ok {
		if !lang().filler[word] {
			s = stem(word)
		}
		b.stems[word] = s
	}
	return s
}

func (b *builder) post(key string, weight float32, labels uint8) {
	t := b.terms[key]
	if t == nil {
		t = new(term)
		b.terms[key] = t
	}
	if n := len(t.postings); n == 0 || t.postings[n-1].tool != b.tool {
		t.postings = append(t.postings, posting{tool: b.tool})
	}
	p := &t.postings[len(t.postings)-1]
	p.weight = max(p.weight, weight)
	p.labels |= labels
}

// weigh gives each term its inverse document frequency, in which a passing
// mention counts for less than a place in a name.
func (b *builder) weigh() {
	for _, t := range b.terms {
		var seen float64
		for _, p := range t.postings {
			seen += float64(p.weight)
		}
		// Sixteenths add up exactly, so the map's order cannot change a ranking.
		t.rarity = float32(math.Ceil(16*math.Log(1+float64(len(b.tools))/(seen+1))) / 16)
		for _, p := range t.postings {
			for l := range labelCount {
				if p.labels&(1<<l) != 0 {
					b.facts[p.tool].mass[l] += t.rarity
				}
			}
		}
	}
}
