package gq

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
)

const townSchema = `
node P {
  name: String @key  age: I32  team: I32 @index  score: F64?  bio: String  tags: [String]  pos: Vector(4)
}
node City { name: String @key  size: I32 }
edge Knows: P -> P { since: I32 }
edge LivesIn: P -> City`

// towns returns a graph of n people, most of whom know three others and live in a city.
// It also returns their names, which are in no order.
func towns(t testing.TB, n int) (*graph, []string) {
	random, names := rand.New(rand.NewPCG(1, 1)), make([]string, n)
	var data strings.Builder
	add := func(format string, args ...any) { fmt.Fprintf(&data, format+"\n", args...) }
	for i := range 100 {
		add(`{"type":"City","data":{"name":"c%d","size":%d}}`, i, i%40)
	}
	const person = `{"type":"P","data":{"name":%q,"age":%d,"team":%d,"score":%v,"tags":["t%d","t0"],` +
		`"bio":"likes walking in valley %d and elsewhere too","pos":[%.3f,%.3f,0,1]}}`
	for i := range names {
		names[i] = fmt.Sprintf("%012x", random.Int64N(1<<48))
		add(person, names[i], random.IntN(90), random.IntN(100), 100*random.Float64(), random.IntN(20),
			i%1000, random.Float64(), random.Float64())
	}
	for i, name := range names {
		for k := 0; k < 3 && i%50 > 0; k++ {
			add(`{"edge":"Knows","from":%q,"to":%q,"data":{"since":%d}}`, name, names[random.IntN(n)], random.IntN(100))
		}
		if i%10 > 0 {
			add(`{"edge":"LivesIn","from":%q,"to":"c%d"}`, name, random.IntN(100))
		}
	}
	return newGraph(t, townSchema, data.String()), names
}

// BenchmarkRead times the reads of testdata/reads.gq. GQ_BENCH_NODES lists the sizes
// of graph, as in "100000,1000000".
func BenchmarkRead(b *testing.B) {
	files := must(ReadFiles([]string{"testdata/reads.gq"}))
	for size := range strings.SplitSeq(cmp.Or(os.Getenv("GQ_BENCH_NODES"), "10000"), ",") {
		b.Run(size, func(b *testing.B) {
			g, names := towns(b, must(strconv.Atoi(size)))
			head, catalog := g.head(), g.compiler.Catalog(files)
			if catalog.Problems != nil {
				b.Fatal(catalog.Problems)
			}
			for _, q := range catalog.Queries {
				b.Run(q.Name, func(b *testing.B) {
					b.ReportAllocs()
					params := map[string]any{}
					for i := 0; b.Loop(); i++ {
						for _, p := range q.Params {
							params[p.Name] = names[i*7919%len(names)]
						}
						must(must(q.Bind(params)).Read(b.Context(), head))
					}
				})
			}
		})
	}
}

func BenchmarkCompile(b *testing.B) {
	const lookup = `query q($name: String) { match { $a: P { name: $name } } return { $a.name, $a.age } }`
	compiler := newGraph(b, townSchema, "").compiler
	for i := 0; b.Loop(); i++ {
		must(must(compiler.Parse(fmt.Sprintf("%s // %d", lookup, i))).Query(""))
	}
}
