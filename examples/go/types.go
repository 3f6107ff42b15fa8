package teardown

import (
	"encoding/json"
	"time"
)

// Outcome says how a run ended. Later releases may add values.
type Outcome string

const (
	Clean        Outcome = "clean"
	NothingFound Outcome = "nothing_found"
	Blocked      Outcome = "blocked"
	TimedOut     Outcome = "timed_out"
	Incomplete   Outcome = "incomplete"
	Interrupted  Outcome = "interrupted"
	Refused      Outcome = "refused"
)

// Key names one resource within its provider.
type Key struct {
	Kind  string `json:"kind"`
	Scope string `json:"scope"`
	ID    string `json:"id"`
}

// Problem is an error from a cloud, or the engine's reason for leaving a resource.
type Problem struct {
	Kind      string   `json:"kind"`
	Message   string   `json:"message"`
	Code      string   `json:"code"`
	Operation string   `json:"operation"`
	RequestID string   `json:"request_id"`
	Hint      string   `json:"hint"`
	Remedies  []string `json:"remedies"`
}

// Event is something that happened during a run. Ignore the types that you do not know.
type Event struct {
	// Type is "deleted", "blocked", "retrying" and so on.
	Type     string `json:"event"`
	Level    string `json:"level"`
	Provider string `json:"provider"`
	// Resource is nil for an event of the whole run.
	Resource *Key     `json:"resource"`
	Name     string   `json:"name"`
	Cause    string   `json:"cause"`
	Error    *Problem `json:"error"`
	// Raw is the whole line, with the fields of its type.
	Raw json.RawMessage `json:"-"`
}

// Report says what a run did.
type Report struct {
	Outcome Outcome `json:"outcome"`
	// Elapsed is in seconds.
	Elapsed   float64    `json:"elapsed"`
	Searched  []Searched `json:"searched"`
	Resources []Resource `json:"resources"`
	Gaps      []Gap      `json:"gaps"`
	Warnings  []string   `json:"warnings"`
	Snapshots []Snapshot `json:"snapshots"`
	Audit     *Audit     `json:"audit"`
}

// Searched says where one provider looked, and as whom.
type Searched struct {
	Provider    string `json:"provider"`
	Account     string `json:"account"`
	Description string `json:"description"`
	Principal   string `json:"principal"`
}

// Resource says what became of one resource.
type Resource struct {
	Key
	Provider string `json:"provider"`
	Name     string `json:"name"`
	Verdict  string `json:"verdict"`
	Evidence string `json:"evidence"`
	// Outcome is "deleted", "kept", "blocked" and so on.
	Outcome   string    `json:"outcome"`
	Error     *Problem  `json:"error"`
	BlockedBy []Blocker `json:"blocked_by"`
}

// Blocker is a resource that holds another.
type Blocker struct {
	Key
	Relation string `json:"relation"`
}

// Gap is a listing that failed.
type Gap struct {
	Provider string  `json:"provider"`
	Kind     string  `json:"kind"`
	Error    Problem `json:"error"`
}

// Snapshot is a copy that was made before its source was deleted.
type Snapshot struct {
	Source   Key `json:"source"`
	Snapshot struct {
		Key
		Ready bool `json:"ready"`
	} `json:"snapshot"`
}

// Audit says when and how a run was made, and lists its changes.
type Audit struct {
	Began   time.Time `json:"began"`
	Ended   time.Time `json:"ended"`
	Version string    `json:"teardown_version"`
	Command []string  `json:"command"`
	Changes []Change  `json:"changes"`
}

// Change is one change that a run made.
type Change struct {
	Key
	At     time.Time `json:"at"`
	Change string    `json:"change"`
	Detail string    `json:"detail"`
}
