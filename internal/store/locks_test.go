package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"podline/internal/observation"
	"podline/internal/store/stored"
	"podline/internal/store/storetest"
)

func receive[T any](t *testing.T, from <-chan T, what string) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(time.Minute):
		t.Fatalf("never saw %s", what)
		panic("unreachable")
	}
}

// contend returns the context of each time that a store gets a lock.
func contend(t *testing.T, s *Store, lock stored.Lock) <-chan context.Context {
	terms := make(chan context.Context, 10)
	var running sync.WaitGroup
	running.Go(func() {
		_ = s.WhileHolding(t.Context(), lock, func(ctx context.Context) error {
			terms <- ctx
			<-ctx.Done()
			return nil
		})
	})
	t.Cleanup(running.Wait)
	return terms
}

// cutOff ends a replica's writing session on the server, and keeps it from making another until the result is called.
func cutOff(t *testing.T, s *Store, address string) (heal func()) {
	conn, err := s.engine.(*postgres).writer.Conn(t.Context())
	must(t, err)
	var process int
	must(t, conn.QueryRowContext(t.Context(), `SELECT pg_backend_pid()`).Scan(&process))
	storetest.Exec(t, address, fmt.Sprintf(`SELECT pg_terminate_backend(%d, 60000)`, process))
	heal = func() { _ = conn.Close() }
	t.Cleanup(heal)
	return heal
}

func batchOf(observations ...observation.Observation) observation.Batch {
	return observation.Batch{Observations: observations}
}

var labLock = stored.RecordingLock("lab")

func TestAReplicaThatLostItsLockWritesNoMore(t *testing.T) {
	t.Parallel()
	address := storetest.Postgres(t)
	first, second := open(t, address, Options{Serve: true}), open(t, address, Options{Serve: true})
	firstTerms := contend(t, first, labLock)
	term := receive(t, firstTerms, "the first take the lock")
	if _, err := second.take(t.Context(), labLock); !errors.Is(err, stored.ErrLocked) {
		t.Fatalf("the second asked for the lock, and got %v", err)
	}
	record(t, first, status("before", 1))
	work, err := first.Due(t.Context(), stored.Pass{}, 1)
	must(t, err)

	heal := cutOff(t, first, address)
	must(t, first.Append(t.Context(), batchOf(status("stale", 2))))
	_, err = second.take(t.Context(), labLock)
	must(t, err)
	heal()
	receive(t, term.Done(), "the first learn of its loss")
	must(t, first.Flush(t.Context()))
	if err := first.SaveSummaries(t.Context(), []stored.Summary{{Work: work[0], Workload: work[0].Ref}}, epoch); !errors.Is(err, stored.ErrLocked) {
		t.Errorf("it saved a summary, and got %v", err)
	}

	record(t, second, status("after", 3))
	must(t, second.Close())
	receive(t, firstTerms, "the first take the lock back")
	record(t, first, status("again", 4))
	if got := count(t, first, `subjects WHERE name != 'stale'`); got != 3 || count(t, first, `subjects`) != 3 {
		t.Errorf("there are %d of the 3 pods, in %d subjects", got, count(t, first, `subjects`))
	}
}

func TestWhatWasQueuedIsDroppedEvenIfTheOtherHasGoneAgain(t *testing.T) {
	t.Parallel()
	address := storetest.Postgres(t)
	first, second := open(t, address, Options{Serve: true}), open(t, address, Options{Serve: true})
	terms := contend(t, first, labLock)
	receive(t, terms, "the lock")
	heal := cutOff(t, first, address)
	must(t, first.Append(t.Context(), observation.Batch{Cursor: &observation.Cursor{Cluster: "lab", Version: "1"}}))
	_, err := second.take(t.Context(), labLock)
	must(t, err)
	must(t, second.Append(t.Context(), observation.Batch{Cursor: &observation.Cursor{Cluster: "lab", Version: "2"}}))
	must(t, second.Close())
	heal()
	receive(t, terms, "a new term")
	if count(t, first, `cursors WHERE version = '2'`) != 1 {
		t.Error("the cursor went back")
	}
}

func TestALostConnectionAloneLosesNothing(t *testing.T) {
	t.Parallel()
	address := storetest.Postgres(t)
	s := open(t, address, Options{Serve: true})
	term := receive(t, contend(t, s, labLock), "the lock")
	heal := cutOff(t, s, address)
	must(t, s.Append(t.Context(), batchOf(status("web", 1))))
	heal()
	must(t, s.Flush(t.Context()))
	if term.Err() != nil || len(latest(t, s)) != 1 {
		t.Errorf("the term ended with %v, and %d observations are stored", term.Err(), len(latest(t, s)))
	}
}

func TestEachClusterIsSummarisedByOneReplica(t *testing.T) {
	t.Parallel()
	address := storetest.Postgres(t)
	replicas := map[string]*Store{}
	for name, lock := range map[string]stored.Lock{"lab": labLock, "prod": stored.RecordingLock("prod"), "imported": stored.SummarisingLock} {
		replicas[name] = open(t, address, Options{Serve: true})
		receive(t, contend(t, replicas[name], lock), "the lock")
		o := status("web", 1)
		o.Cluster = name
		record(t, replicas[name], o)
	}
	for name, s := range replicas {
		must(t, s.engine.(*postgres).readHolders(t.Context()))
		work, err := s.Due(t.Context(), stored.Pass{}, 10)
		if err != nil || len(work) != 1 || work[0].Cluster != name {
			t.Errorf("the replica of %s was given %+v, %v", name, work, err)
		}
	}
}

func TestAnotherReplicasChangesAreHeard(t *testing.T) {
	t.Parallel()
	address := storetest.Postgres(t)
	writing, listening := open(t, address, Options{}), open(t, address, Options{})
	const pods = 500 // more than one message holds
	heard := make(chan stored.Change, 2*pods)
	listening.Listen(func(changes []stored.Change) {
		for _, change := range changes {
			heard <- change
		}
	})
	var written []stored.Change
	writing.Listen(func(changes []stored.Change) { written = append(written, changes...) })
	var observations []observation.Observation
	for i := range pods {
		observations = append(observations, status(fmt.Sprint("web-", i), 1))
	}
	record(t, writing, observations...)
	for i := range pods {
		if got := receive(t, heard, "a change"); got.ID != written[i].ID || got.Cluster != "lab" || got.Namespace != "shop" {
			t.Fatalf("heard %+v, want %+v", got, written[i])
		}
	}

	storetest.Exec(t, address, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE application_name = current_setting('application_name') AND query LIKE '%LISTEN%' AND pid != pg_backend_pid()`)
	if got := receive(t, heard, "word of the break"); !got.Missed {
		t.Errorf("after a break it heard %+v", got)
	}
}

func TestASubjectThatAnotherProcessPrunedIsAddedAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, address string) {
		recorder, pruner := open(t, address, Options{}), open(t, address, Options{})
		record(t, recorder, status("web", 1))
		everything := stored.Review{Before: time.Now().Add(time.Hour)}
		_, err := pruner.Review(t.Context(), everything, func(stored.Candidate) (stored.Fate, error) { return stored.Fate{Drop: true}, nil })
		must(t, err)
		record(t, recorder, status("web", 2))
		if got := latest(t, recorder); !slices.ContainsFunc(got, func(o observation.Observation) bool { return o.Version == 2 }) {
			t.Errorf("got %+v", got)
		}
	})
}

func TestAFailoverThatLosesCommitsStartsRecordingAgain(t *testing.T) {
	t.Parallel()
	address := storetest.Postgres(t)
	s := open(t, address, Options{Serve: true})
	terms := contend(t, s, labLock)
	receive(t, terms, "the lock")
	record(t, s, status("web", 1))
	heal := cutOff(t, s, address)
	storetest.Exec(t, address, `TRUNCATE observations, dirty, subjects; UPDATE locks SET commits = commits - 1`)
	heal()
	receive(t, terms, "a new term")
	record(t, s, status("web", 2))
	if got := latest(t, s); len(got) != 1 {
		t.Errorf("got %+v", got)
	}
}

// silentRelay passes connections on to the server. Once it is armed, it passes on part of the next large message and then nothing.
func silentRelay(t *testing.T, address string) (relayed string, arm func()) {
	server, err := url.Parse(address)
	must(t, err)
	target := server.Host
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	context.AfterFunc(t.Context(), func() { _ = listener.Close() })
	var armed atomic.Bool
	relay := func(client net.Conn) {
		defer client.Close()
		upstream, err := net.Dial("tcp", target)
		if err != nil {
			return
		}
		defer upstream.Close()
		go func() { _, _ = io.Copy(client, upstream) }()
		for buffer := make([]byte, 1<<20); err == nil; {
			var n int
			n, err = client.Read(buffer)
			if armed.Load() && n > 5000 {
				_ = listener.Close()
				_, _ = upstream.Write(buffer[:1500])
				<-t.Context().Done()
				return
			}
			_, _ = upstream.Write(buffer[:n])
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	server.Host = listener.Addr().String()
	return server.String(), func() { armed.Store(true) }
}

func TestAReplicaThatFallsSilentMidBatchIsReplaced(t *testing.T) {
	t.Parallel()
	address := storetest.Postgres(t)
	relayed, arm := silentRelay(t, address)
	first, second := open(t, relayed, Options{Serve: true}), open(t, address, Options{Serve: true})
	receive(t, contend(t, first, labLock), "the lock")
	record(t, first, status("web", 1))
	arm()
	var many []observation.Observation
	for i := range 200 {
		many = append(many, status("web", i+2))
	}
	must(t, first.Append(t.Context(), batchOf(many...)))
	receive(t, contend(t, second, labLock), "the second take over")
	must(t, second.Tidy(t.Context(), epoch))
	if got := count(t, second, "observations"); got != 1 {
		t.Errorf("there are %d observations, so half a batch was kept", got)
	}
}
