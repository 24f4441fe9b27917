package server

import (
	"net/http"
	"runtime"
	"sync"
	"testing"
)

// Without cohorts a request on one core runs from its arrival to its end before the next begins.
func TestReadyRequestsTakeEachStageTogether(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const requests, rounds = 8, 50
	for range rounds { // the scheduler promises no order, and a pause of the machine ends the yielding
		var mu sync.Mutex
		arrived, most := 0, 0
		handler := InCohorts(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			most = max(most, arrived)
			arrived--
		}))
		var running sync.WaitGroup
		for range requests {
			running.Go(func() {
				mu.Lock()
				arrived++
				mu.Unlock()
				handler.ServeHTTP(nil, nil)
			})
		}
		running.Wait()
		if most == requests {
			return
		}
	}
	t.Errorf("in %d rounds, %d ready requests never all arrived before the first was handled", rounds, requests)
}
