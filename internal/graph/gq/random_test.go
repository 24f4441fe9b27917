package gq

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

const randomSchema = `
node P { k: String @key  n: I32? @index  f: F64?  s: String?  tags: [String]?  v: Vector(2)? }
node C { k: I32 @key  n: I32?  s: String? }
edge Many: P -> P { n: I32? @index }
edge One: P -> P { n: I32? @unique(src, dst) }
edge Owns: P -> C { n: I32? }`

var (
	// Ids of the two node types overlap.
	texts       = []cell{"1", "2", "a", "a b", "B b c", "c"}
	numbers     = []cell{-1.0, 0.0, 1.0, 2.0}
	operators   = []string{"=", "=", "!=", "<", "<=", ">", ">="}
	numberProps = map[string][]string{"P": {"n", "f"}, "C": {"k", "n"}, "Many": {"n"}, "One": {"n"}, "Owns": {"n"}}
	textProps   = map[string][]string{"P": {"k", "s"}, "C": {"s"}}
)

// A generator makes random graphs, and reads together with their meaning.
type generator struct {
	*rand.Rand
	model world
	names int
}

func pick[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

func (g *generator) chance(oneIn int) bool { return g.IntN(oneIn) == 0 }

// graph replaces the model, and returns it as data to load.
func (g *generator) graph() string {
	g.model = world{}
	var data strings.Builder
	add := func(kind, typ string, e *entity) {
		for _, name := range []string{"n", "f", "s", "tags", "v"} {
			if _, ok := e.cells[name]; ok && g.chance(5) {
				e.cells[name] = nil
			}
		}
		g.model[typ] = append(g.model[typ], e)
		line := map[string]any{kind: typ, "data": e.cells}
		if kind == "edge" {
			line["from"], line["to"], e.cells["id"] = e.from, e.to, e.id
		}
		data.Write(append(must(json.Marshal(line)), '\n'))
	}
	for _, i := range g.Perm(len(texts))[:5] {
		add("type", "P", &entity{id: texts[i].(string), cells: map[string]cell{
			"k": texts[i], "n": pick(g, numbers...), "f": float64(g.IntN(5)) / 2, "s": pick(g, texts...),
			"tags": []any{pick(g, texts...), pick(g, texts...)}, "v": []any{pick(g, numbers...), pick(g, numbers...)},
		}})
	}
	for _, k := range []float64{1, 2, 10} {
		cells := map[string]cell{"k": k, "n": pick(g, numbers...), "s": pick(g, texts...)}
		add("type", "C", &entity{id: fmt.Sprint(k), cells: cells})
	}
	for _, edge := range [][2]string{{"Many", "P"}, {"One", "P"}, {"Owns", "C"}} {
		for _, id := range g.Perm(7) {
			from, to := pick(g, g.model["P"]...).id, pick(g, g.model[edge[1]]...).id
			e := &entity{fmt.Sprint(id), from, to, map[string]cell{"n": pick(g, numbers...)}}
			if edge[0] != "One" || !g.model.leads("One", from, to, false) {
				add("edge", edge[0], e)
			}
		}
	}
	return data.String()
}

func constant(c cell) term[cell] {
	return term[cell]{string(must(json.Marshal(c))), func(assignment) cell { return c }}
}

func property(v variable, name string) term[cell] {
	return term[cell]{v.name + "." + name, func(a assignment) cell { return a[v.name].cells[name] }}
}

// scalar returns a property of one of the variables, or a constant if that has
// none of the kind.
func (g *generator) scalar(vars []variable, text bool) term[cell] {
	v, props, constants := pick(g, vars...), numberProps, numbers
	if text {
		props, constants = textProps, texts
	}
	if props[v.typ] == nil {
		return constant(pick(g, constants...))
	}
	return property(v, pick(g, props[v.typ]...))
}

// filter returns a Boolean expression as a clause.
func (g *generator) filter(vars []variable) term[bool] {
	c := g.condition(vars, 2)
	return term[bool]{c.text, func(a assignment) bool { return c.eval(a) == true }}
}

// condition returns an expression that is true, false or null.
func (g *generator) condition(vars []variable, depth int) term[cell] {
	if depth == 0 || g.chance(2) {
		return g.test(vars)
	}
	x, y := g.condition(vars, depth-1), g.condition(vars, depth-1)
	// With false, null and true in that order, "and" is the least and "or" the greatest.
	truths := []cell{false, nil, true}
	place := func(t term[cell], a assignment) int { return slices.Index(truths, t.eval(a)) }
	left, right := "("+x.text+")", "("+y.text+")"
	return pick(g,
		term[cell]{left + " and " + right, func(a assignment) cell { return truths[min(place(x, a), place(y, a))] }},
		term[cell]{left + " or " + right, func(a assignment) cell { return truths[max(place(x, a), place(y, a))] }},
		term[cell]{"not " + left, func(a assignment) cell { return truths[2-place(x, a)] }},
		term[cell]{left + " is null", func(a assignment) cell { return x.eval(a) == nil }},
	)
}

func (g *generator) test(vars []variable) term[cell] {
	text := g.chance(2)
	constants, op := numbers, pick(g, operators...)
	if text {
		constants, op = texts, pick(g, op, op, "contains", "starts_with")
	}
	left, right := g.scalar(vars, text), pick(g, g.scalar(vars, text), constant(pick(g, constants...)))
	switch v := pick(g, vars...); {
	case g.chance(6):
		list := []any{pick(g, constants...), pick(g, constants...), pick(g, constants...)}
		left, op, right = constant(list), "contains", left
	case v.typ == "P" && text && g.chance(4):
		left, op = property(v, "tags"), "contains"
	case v.typ == "P" && g.chance(8):
		query := pick(g, texts...)
		return term[cell]{fmt.Sprintf("search(%s.s, %q)", v.name, query), func(a assignment) cell {
			sought := func(w string) bool { return slices.Contains(words(query), w) }
			return slices.ContainsFunc(words(a[v.name].cells["s"]), sought)
		}}
	case g.chance(4):
		left, right = right, left
	}
	return term[cell]{left.text + " " + op + " " + right.text, func(a assignment) cell {
		if left.eval(a) == nil || right.eval(a) == nil {
			return nil
		}
		return holds(left.eval(a), op, right.eval(a))
	}}
}

// block returns shuffled clauses and the variables that they introduce.
func (g *generator) block(outer []variable, depth int) (own []variable, clauses []term[bool]) {
	fresh := func(typ string) variable {
		g.names++
		own = append(own, variable{fmt.Sprintf("$v%03d", g.names), typ})
		return own[len(own)-1]
	}
	node := func(typ string, reuse bool) variable {
		known := slices.DeleteFunc(slices.Concat(outer, own), func(v variable) bool { return v.typ != typ })
		if len(known) > 0 && (reuse || len(own) >= 3-depth) {
			return pick(g, known...)
		}
		v := fresh(typ)
		if typ == "C" || g.chance(2) {
			clauses = append(clauses, term[bool]{v.name + ": " + typ, func(assignment) bool { return true }})
		}
		return v
	}
	for range g.IntN(3 - min(depth, 1)) {
		edge := pick(g, "Many", "Many", "One", "Owns")
		var to variable
		from := node("P", !g.chance(8))
		if edge == "Owns" {
			to = node("C", g.chance(4))
		} else if to = node("P", g.chance(5)); g.chance(2) {
			from, to = to, from
		}
		var edgeVar *variable
		if len(own) < 4-depth && g.chance(4) {
			edgeVar = new(fresh(edge))
		}
		clauses = append(clauses, g.walk(from, to, edge, edgeVar))
	}
	if len(own) == 0 && depth == 0 || len(own) < 2 && g.chance(4) {
		v := fresh(pick(g, "P", "C"))
		clauses = append(clauses, term[bool]{v.name + ": " + v.typ, func(assignment) bool { return true }})
	}
	visible := slices.Concat(outer, own)
	for range pick(g, 0, 1, 1, 2) {
		clauses = append(clauses, g.filter(visible))
	}
	if depth < 2 && g.chance(3) {
		inner, innerClauses := g.block(visible, depth+1)
		text := spell(innerClauses)
		if slices.ContainsFunc(visible, func(v variable) bool { return strings.Contains(text, v.name) }) {
			clauses = append(clauses, g.over(text, slices.Concat(visible, inner), func(a assignment) []assignment {
				return g.model.solutions(a, inner, innerClauses)
			}))
		}
	}
	g.Shuffle(len(clauses), func(i, j int) { clauses[i], clauses[j] = clauses[j], clauses[i] })
	return own, clauses
}

// over returns a clause about the solutions of a block.
func (g *generator) over(block string, vars []variable, solve func(assignment) []assignment) term[bool] {
	block = " { " + block + " }"
	name, operand := pick(g, "count", "sum", "avg", "min", "max"), g.scalar(vars, false)
	return pick(g,
		term[bool]{"not" + block, func(a assignment) bool { return solve(a) == nil }},
		term[bool]{"exists" + block, func(a assignment) bool { return solve(a) != nil }},
		term[bool]{"count" + block + " != 1", func(a assignment) bool { return len(solve(a)) != 1 }},
		term[bool]{name + "(" + operand.text + ")" + block + " <= 1", func(a assignment) bool {
			var cells []cell
			for _, solution := range solve(a) {
				cells = append(cells, operand.eval(solution))
			}
			return holds(aggregate(name, cells), "<=", 1.0)
		}},
	)
}

func (g *generator) walk(from, to variable, edge string, edgeVar *variable) term[bool] {
	text, undirected, least, most := strings.ToLower(edge), edge != "Owns" && g.chance(3), 1, 1
	if edge == "One" && edgeVar == nil && g.chance(2) {
		edge, text = "Either", "one | many"
		g.model[edge] = slices.Concat(g.model["One"], g.model["Many"])
	}
	if undirected {
		text = "<" + text + ">"
	} else if edge == "Either" {
		text = "(" + text + ")"
	}
	if edgeVar != nil {
		text = edgeVar.name + ":" + text
	} else if g.chance(3) {
		least = pick(g, 1, 1, 2, 3)
		most = least + g.IntN(3)
		text += fmt.Sprintf("{%d,%d}", least, most)
	}
	if edge == "Owns" && g.chance(2) {
		text = to.name + " " + text + " " + from.name
	} else {
		text = from.name + " " + text + " " + to.name
	}
	return term[bool]{text, func(a assignment) bool {
		from, to := a[from.name].id, a[to.name].id
		switch {
		case edgeVar != nil:
			return joins(a[edgeVar.name], from, to, undirected)
		case edge == "Owns":
			return least == 1 && g.model.leads(edge, from, to, false)
		}
		d := g.model.distance(edge, from, to, undirected)
		return least <= d && d <= most
	}}
}

func spell(clauses []term[bool]) string {
	var text []string
	for _, c := range clauses {
		text = append(text, c.text)
	}
	return strings.Join(text, "  ")
}

// rank returns a ranking call, and whether its highest score is its best.
func (g *generator) rank(v variable) (term[cell], bool) {
	if query := pick(g, texts...).(string); g.chance(2) {
		return term[cell]{fmt.Sprintf("bm25(%s.s, %q)", v.name, query), func(a assignment) cell {
			return g.model.bm25(a[v.name].cells["s"], query)
		}}, true
	}
	x, y := pick(g, numbers...).(float64), pick(g, numbers...).(float64)
	return term[cell]{fmt.Sprintf("nearest(%s.v, [%v, %v])", v.name, x, y), func(a assignment) cell {
		if at, ok := a[v.name].cells["v"].([]any); ok {
			return rounded(math.Hypot(at[0].(float64)-x, at[1].(float64)-y))
		}
		return nil
	}}, false
}

// fusion returns a call of rrf, and the places that break its ties.
func (g *generator) fusion(v variable, solutions []assignment, limit int) (term[cell], []term[cell]) {
	var arms []string
	var places []term[cell]
	for range 2 {
		arm, highest := g.rank(v)
		var nodes []sortable
		for _, n := range g.model["P"] {
			score := arm.eval(assignment{v.name: n})
			matched := slices.ContainsFunc(solutions, func(a assignment) bool { return a[v.name] == n })
			if score != nil && (!highest || score != 0.0) && matched {
				nodes = append(nodes, sortable{[]cell{n.id}, []cell{score, n.id}})
			}
		}
		kept := arrange(nodes, map[int]bool{0: highest}, limit)
		arms, places = append(arms, arm.text), append(places, term[cell]{eval: func(a assignment) cell {
			if i := slices.IndexFunc(kept, func(row []cell) bool { return row[0] == a[v.name].id }); i >= 0 {
				return float64(i + 1)
			}
			return math.Inf(1)
		}})
	}
	return term[cell]{"rrf(" + strings.Join(arms, ", ") + ")", func(a assignment) cell {
		return rounded(1/(60+places[0].eval(a).(float64)) + 1/(60+places[1].eval(a).(float64)))
	}}, places
}

func evalAll(terms []term[cell], a assignment) []cell {
	var cells []cell
	for _, t := range terms {
		cells = append(cells, t.eval(a))
	}
	return cells
}

// read returns the body of a read, and its rows.
func (g *generator) read() (string, [][]cell) {
	vars, clauses := g.block(nil, 0)
	match, solutions, limit := spell(clauses), g.model.solutions(assignment{}, vars, clauses), pick(g, 2, 3, 1000, 1000)
	var columns, ties []term[cell]
	for range 1 + g.IntN(2) {
		columns = append(columns, g.scalar(vars, g.chance(2)))
	}
	// The last column is the first key, if there is an order.
	direction := pick(g, "", "asc", "desc")
	ordered, descending := g.chance(2), direction == "desc"
	var rows []sortable
	distinct := ""
	if g.chance(6) {
		distinct = "distinct"
		seen := map[string]bool{}
		for _, a := range solutions {
			cells := evalAll(columns, a)
			if key := fmt.Sprintf("%#v", cells); !seen[key] {
				seen[key], rows = true, append(rows, sortable{cells, cells})
			}
		}
	} else if g.chance(4) {
		group, name, operand := columns[1:], pick(g, "count", "sum", "avg", "min", "max"), g.scalar(vars, false)
		columns = append(slices.Clone(group), term[cell]{text: name + "(" + operand.text + ")"})
		groups, keys := map[string][]cell{}, map[string][]cell{}
		if len(group) == 0 {
			keys["[]"] = nil
		}
		for _, a := range solutions {
			key := fmt.Sprint(evalAll(group, a))
			groups[key], keys[key] = append(groups[key], operand.eval(a)), evalAll(group, a)
		}
		for key, cells := range keys {
			rows = append(rows, sortable{append(slices.Clone(cells), rounded(aggregate(name, groups[key]))), cells})
		}
	} else {
		if v := pick(g, vars...); v.typ == "P" && g.chance(3) {
			score, highest := g.rank(v)
			if g.chance(2) {
				score, ties = g.fusion(v, solutions, limit)
				highest = true
			}
			columns, ordered, descending = append(columns, score), true, descending || direction == "" && highest
			unranked := func(a assignment) bool { return score.eval(a) == nil || highest && score.eval(a) == 0.0 }
			solutions = slices.DeleteFunc(solutions, unranked)
		}
		byMention := func(a, b variable) int { return strings.Index(match, a.name) - strings.Index(match, b.name) }
		slices.SortFunc(vars, byMention)
		for _, v := range vars {
			ties = append(ties, term[cell]{eval: func(a assignment) cell { return a[v.name].id }})
		}
		for _, a := range solutions {
			rows = append(rows, sortable{evalAll(columns, a), evalAll(ties, a)})
		}
	}
	text := "match { " + match + " } return " + distinct + " {"
	for i, c := range columns {
		text += fmt.Sprintf(" %s as c%d", c.text, i)
	}
	if text += " }"; ordered {
		text += fmt.Sprintf(" order { c%d %s }", len(columns)-1, direction)
		for i, r := range rows {
			rows[i].keys = append([]cell{r.row[len(r.row)-1]}, r.keys...)
		}
	}
	return fmt.Sprintf("%s limit %d", text, limit), arrange(rows, map[int]bool{0: ordered && descending}, limit)
}

// TestRandomReads compares reads with the naive evaluator. Each graph replaces
// the last on a branch of it, so there are always rows that must not be seen.
func TestRandomReads(t *testing.T) {
	t.Parallel()
	const graphs, reads = 6, 200
	g, answered := newGraph(t, randomSchema, ""), 0
	for seed := range uint64(graphs) {
		random := &generator{Rand: rand.New(rand.NewPCG(seed, 1))}
		if seed%2 == 1 {
			g = g.fork(fmt.Sprint("b", seed))
		}
		// Small batches have each step run many times, as it does on a large graph.
		g.compiler.engine.Limits.BatchRows = []int{1024, 2, 1}[seed%3]
		data := random.graph()
		g.load("overwrite", data)
		for range reads {
			random.names = 0
			text, want := random.read()
			result, err := g.read(text, ``)
			if err != nil {
				t.Fatalf("%s\n%v", text, err)
			}
			var got [][]cell
			for _, raw := range result.Rows {
				var object map[string]cell
				must(0, json.Unmarshal(raw, &object))
				var row []cell
				for _, column := range result.Columns {
					row = append(row, rounded(object[column]))
				}
				got = append(got, row)
			}
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("%s\n got %v\nwant %v\non\n%s", text, got, want, data)
			}
			answered += min(len(want), 1)
		}
	}
	if answered < graphs*reads/3 {
		t.Errorf("only %d reads had rows", answered)
	}
}
