package teardown

import "context"

// Destroyer has the Run method of the OpenShift installer's providers.Destroyer. Give it that package's
// types.ClusterQuota as Quota.
type Destroyer[Quota any] struct {
	Command
	// Context cancels the run, if it is set.
	Context context.Context
	// Report is that of the last run, if it gave one.
	Report *Report
}

// Run deletes the cluster. It measures no quota, and so returns nil for it, as most of the installer's destroyers do.
func (d *Destroyer[Quota]) Run() (*Quota, error) {
	ctx := d.Context
	if ctx == nil {
		ctx = context.Background()
	}
	var err error
	d.Report, err = d.Destroy(ctx)
	return nil, err
}
