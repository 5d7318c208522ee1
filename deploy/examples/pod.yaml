# A pod whose program Warpline records. Its namespace must admit hostPath volumes, and the report
# names it only with the chart's agent.hostPID=true. Put your own image and program here.
apiVersion: v1
kind: Pod
metadata:
  name: recorded
spec:
  restartPolicy: Never
  containers:
    - name: train
      image: docker.io/pytorch/pytorch:2.7.1-cuda12.8-cudnn9-runtime
      command: [/warpline/warpline-record, --name, matmul, --]
      args:
        - python
        - -c
        - import torch; x = torch.rand(4096, 4096, device="cuda"); print((x @ x).sum().item())
      resources:
        limits: {nvidia.com/gpu: 1}
      volumeMounts:
        # Read-only, since every recorded pod on the node runs what is here.
        - {name: warpline, mountPath: /warpline, readOnly: true}
  volumes:
    - name: warpline
      hostPath: {path: /var/lib/warpline-share, type: Directory}
