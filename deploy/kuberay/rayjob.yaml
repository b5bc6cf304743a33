# One sweep on a cluster of its own, which is deleted afterwards. A retry resumes the sweep.
# Set `image` to your build of deploy/Dockerfile. The Secret sweep-store holds the AWS_* variables,
# and the ConfigMap sweep-spec holds sweep.toml and the files that it names.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: sweep
spec:
  entrypoint: sweep run /spec/sweep.toml --out s3://sweeps/rayjob --address auto
  backoffLimit: 2
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 60
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    enableInTreeAutoscaling: true
    autoscalerOptions:
      version: v2
      idleTimeoutSeconds: 60
    headGroupSpec:
      rayStartParams:
        num-cpus: "0" # the head runs only the driver
      template:
        spec:
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
          containers:
            - name: head
              image: anneal-sweep:0.2.0
              envFrom:
                - secretRef:
                    name: sweep-store
              resources:
                requests: { cpu: "2", memory: 8Gi }
                limits: { memory: 8Gi }
              volumeMounts:
                - { name: spec, mountPath: /spec, readOnly: true }
          volumes:
            - name: spec
              configMap:
                name: sweep-spec
    workerGroupSpecs:
      - groupName: workers
        replicas: 0
        minReplicas: 0
        maxReplicas: 16
        rayStartParams:
          num-cpus: "8"
        template:
          spec:
            restartPolicy: Never
            securityContext:
              runAsNonRoot: true
            containers:
              - name: worker
                image: anneal-sweep:0.2.0
                resources:
                  requests: { cpu: "8", memory: 8Gi }
                  limits: { memory: 8Gi }
