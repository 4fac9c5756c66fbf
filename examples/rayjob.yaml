# A KubeRay job that starts a cluster, resolves a bucket and shuts down. It has not run on Kubernetes.
# The image is Ray's with `pip install ".[ray]" s3fs` on top. A retry resumes from the finished shards.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: zarengine
spec:
  entrypoint: zarengine resolve s3://corpus/articles -o s3://corpus/resolved --workers 256 --max-errors 1000
  backoffLimit: 3
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          containers:
            - name: head
              image: example.com/zarengine:0.1.0
              resources:
                limits: {cpu: "4", memory: 16Gi}
    workerGroupSpecs:
      - groupName: workers
        replicas: 16
        minReplicas: 16
        maxReplicas: 16
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: example.com/zarengine:0.1.0
                resources:
                  limits: {cpu: "16", memory: 24Gi}
