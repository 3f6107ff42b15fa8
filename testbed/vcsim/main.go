// Command vcsim serves VMware's vCenter simulator on a free loopback port until its input closes.
// It prints its address, and takes its login from VCSIM_USER and VCSIM_PASSWORD.
package main

import (
	"fmt"
	"io"
	"log"
	"net/url"
	"os"
	"os/signal"
	"syscall"

	"github.com/google/uuid"
	_ "github.com/vmware/govmomi/cns/simulator"
	_ "github.com/vmware/govmomi/pbm/simulator"
	"github.com/vmware/govmomi/simulator"
	_ "github.com/vmware/govmomi/vapi/simulator"
)

func main() {
	// A signal to the whole process group must not leave the datastore's directory behind.
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)

	model := simulator.VPX()
	model.Host, model.Machine, model.Portgroup = 0, 0, 0
	model.ServiceContent.About.InstanceUuid = uuid.New().String()
	defer model.Remove()
	if err := model.Create(); err != nil {
		log.Panic(err)
	}
	// It would log every request for something that is gone.
	log.SetOutput(io.Discard)

	login := url.UserPassword(os.Getenv("VCSIM_USER"), os.Getenv("VCSIM_PASSWORD"))
	model.Service.Listen = &url.URL{Host: "127.0.0.1:0", User: login}
	model.Service.RegisterEndpoints = true
	fmt.Println(model.Service.NewServer().URL.Host)

	// The input closes however the parent ends.
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop <- syscall.SIGHUP
	}()
	<-stop
}
