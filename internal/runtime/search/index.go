// Package search ranks an API's tools against a plain task phrase, such as
// "close an issue".
//
// A tool ranks high when it has the phrase's rare words in prominent places,
// when the phrase leaves little of the tool's own name or title unexplained,
// and when its method does what the phrase's verb asks.
package search

import (
	"cmp"
	"maps"
	"math"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
)

// How much a word counts for in each part of a tool.
const (
	inName        = 1.0
	inTitle       = 1.0
	inPath        = 0.8
	inSetting     = 0.6  // an argument of an update
	inLead        = 0.55 // the description's first sentence
	inArgument    = 0.4
	inDescription = 0.3
	inResult      = 0.2 // a member of a read's result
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
	// vocabulary holds the stems of labels, sorted.
	vocabulary []string
	// acronyms gives the run of words in labels that initials most often stand for.
	acronyms map[string][]string
	// lookups holds the tools that yield each kind of thing.
	lookups map[string][]lookup
}

// facts is what ranking needs to know of a tool besides its words.
type facts struct {
	intent intent
	// mass sums the rarity of the words in each label.
	mass  [labelCount]float32
	needs []need
	// path is a read tool's, with {} for each variable.
	path string
	// searches is true for a read that takes free text.
	searches bool
}

// A label is a short text that says what a tool is.
type label uint8

const (
	labelName label = iota
	labelTitle
	labelPath
	labelHead // the path's last literal segment, which names what is acted on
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

// New indexes some of an API's tools.
func New(tools []*surface.Tool, api *surface.Surface) *Index {
	byID := make(map[string]*surface.Operation, len(api.Operations))
	for _, op := range api.Operations {
		byID[op.ID] = op
	}
	b := builder{
		Index: &Index{
			tools:   tools,
			byName:  make(map[string]int32, len(tools)),
			facts:   make([]facts, len(tools)),
			terms:   map[string]*term{},
			lookups: map[string][]lookup{},
		},
		schemas: api.Schemas,
		results: map[string]*resultReader{},
		stems:   map[string]string{},
		runs:    map[run]int{},
	}
	for i, t := range tools {
		b.tool = int32(i)
		b.add(t, byID)
	}
	b.weigh()
	b.abbreviate()
	return b.Index
}

type builder struct {
	*Index
	tool    int32
	stems   map[string]string
	runs    map[run]int
	schemas map[string]surface.Schema
	// results holds what was read of each result schema, by its text.
	results map[string]*resultReader
}

// A run is two or three stems that stand side by side in a title.
type run [3]string

func (b *builder) add(t *surface.Tool, operations map[string]*surface.Operation) {
	b.byName[t.Name] = b.tool
	f := &b.facts[b.tool]

	description := strings.TrimSpace(strings.TrimPrefix(t.Description, t.Title))
	description = description[:min(len(description), describedBytes)]
	lead, rest := firstSentence(description)
	title := cmp.Or(t.Title, lead)
	b.label(t.Name, inName, labelName)
	b.label(title, inTitle, labelTitle)
	b.text(lead, inLead)
	b.text(rest, inDescription)
	for i, route := range t.Routes {
		op := operations[route.Operation]
		b.label(literals(op.Path), inPath, labelPath)
		b.label(path.Base(literals(op.Path)), inName, labelHead)
		f.intent |= intentOf(op, t, title)
		if i == 0 {
			b.addNeeds(t, op)
		}
		if i == 0 && f.intent&looks != 0 {
			b.addLookups(t, op, title, b.result(op))
		}
	}
	b.arguments(t.Input, f.intent&updates != 0)
}

// result indexes the names in an operation's result, and returns those of its things.
func (b *builder) result(op *surface.Operation) (things []string) {
	success := op.Response(http.StatusOK)
	if success == nil {
		return nil
	}
	r := b.results[string(success.Schema)]
	if r == nil {
		r = &resultReader{schemas: b.schemas}
		r.read(success.Schema, "", 0)
		b.results[string(success.Schema)] = r
	}
	for _, member := range r.members {
		b.text(member, inResult)
	}
	return r.things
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
func literals(template string) string { return wire.BlankTemplate(template, "") }

// arguments indexes the names, choices and descriptions of a tool's arguments.
// Those of an update say what it can do: "close", "rename", "make private".
func (b *builder) arguments(input surface.Schema, update bool) {
	weight := float32(inArgument)
	if update {
		weight = inSetting
	}
	for key, argument := range jsonval.Members(jsonval.Get(input, "properties")) {
		b.text(string(key), weight)
		if first, second, ok := strings.Cut(string(key), "_"); ok {
			b.post(pair(b.stem(first), b.stem(second)), inName, 0)
		}
		lead, _ := firstSentence(jsonval.String(argument, "description"))
		b.text(lead, inArgumentDoc)
		b.choices(argument, weight)
	}
}

// choices indexes the values of a schema's enums.
func (b *builder) choices(schema []byte, weight float32) {
	b.text(string(jsonval.Get(schema, "enum")), weight)
	for branch := range jsonval.Elements(jsonval.Get(schema, "anyOf")) {
		b.choices(branch, weight)
	}
}

func (b *builder) text(text string, weight float32) {
	for _, word := range words(text) {
		if s := b.stem(word); s != "" {
			b.post(s, weight, 0)
		}
	}
}

// label indexes a text's words and its pairs of neighbours. General verbs are
// matched by intent, so a label is explained without them.
func (b *builder) label(text string, weight float32, l label) {
	var previous, before string
	// Once a label has its verb, "post" or "list" is a noun.
	hasVerb := l >= labelPath
	for _, word := range words(text) {
		s := b.stem(word)
		switch {
		case s == "":
			before, hasVerb = "", hasVerb && word != "or"
		case !hasVerb && verbIntent(word) != 0 && (!plural(word) || l == labelTitle && previous == ""):
			b.post(s, weight, 0)
			hasVerb = true
		default:
			b.post(s, weight, 1<<l)
			if previous != "" {
				b.post(pair(previous, s), weight, 0)
			}
			if previous != "" && l == labelTitle {
				b.runs[run{previous, s}]++
				if before != "" {
					b.runs[run{before, previous, s}]++
				}
			}
			before, previous = previous, s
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
	for key, t := range b.terms {
		var seen float64
		var labels uint8
		for _, p := range t.postings {
			seen, labels = seen+float64(p.weight), labels|p.labels
		}
		if labels != 0 {
			b.vocabulary = append(b.vocabulary, key)
		}
		// Sixteenths add up exactly, so the map's order cannot change a ranking.
		t.rarity = float32(math.Ceil(16*math.Log(2+float64(len(b.tools))/(seen+1))) / 16)
		for _, p := range t.postings {
			for l := range labelCount {
				if p.labels&(1<<l) != 0 {
					b.facts[p.tool].mass[l] += t.rarity
				}
			}
		}
	}
	slices.Sort(b.vocabulary)
}

// abbreviate finds what "pr" stands for in an API full of pull requests.
func (b *builder) abbreviate() {
	// Two initials fit many things by chance, so they need a commoner phrase.
	maps.DeleteFunc(b.runs, func(r run, count int) bool { return count < 3 || r[2] == "" && count*50 < len(b.tools) })
	b.acronyms = map[string][]string{}
	for _, r := range slices.SortedFunc(maps.Keys(b.runs), func(x, y run) int {
		return cmp.Or(b.runs[x]-b.runs[y], slices.Compare(x[:], y[:]))
	}) {
		stems, initials := slices.DeleteFunc(r[:], func(s string) bool { return s == "" }), ""
		for _, s := range stems {
			initials += s[:1]
		}
		b.acronyms[initials] = stems
	}
}
