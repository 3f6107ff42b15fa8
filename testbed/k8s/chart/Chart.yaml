apiVersion: v2
name: web
version: 1.0.0
description: One of each thing that Helm treats in its own way when it uninstalls
