"""The parts of `distributed` that tinytensor lacks: sharding, stores, RPC and torchrun's agent."""

from __future__ import annotations

import dataclasses

from tinytensor.compat.registry import borrow, lack, provide, provided, unchanged

borrow("distributed.constants", "distributed", "default_pg_timeout")
provide("distributed", is_torchelastic_launched=lambda: False)
provide("distributed", is_ucc_available=lambda: False, is_xccl_available=lambda: False)
provide("distributed.elastic.multiprocessing.errors", record=unchanged)  # reports to torchrun
lack("distributed.elastic.multiprocessing.errors", "torchrun; use mpiexec", "ChildFailedError")
lack(
    "distributed, distributed.distributed_c10d",
    "stores; the ranks find each other through MPI",
    "Store FileStore HashStore PrefixStore TCPStore",
)
lack("nn.parallel, nn.parallel.scatter_gather", "a way to use several GPUs", "gather scatter")
lack("nn.parallel", "a way to use several GPUs", "parallel_apply replicate")

_HOOKS = "distributed.algorithms.ddp_comm_hooks"
lack(f"{_HOOKS}.powerSGD_hook", "PowerSGD", "PowerSGDState powerSGD_hook batched_powerSGD_hook")
lack(f"{_HOOKS}.post_localSGD_hook", "local SGD", "PostLocalSGDState post_localSGD_hook")
lack("distributed.optim", "local SGD", "PostLocalSGDOptimizer")
borrow("_C._distributed_c10d", "distributed._reducer", "Reducer")
borrow("distributed.utils", "distributed._data_parallel", "_sync_module_states")

_FEATURE = "remote procedure calls"
lack("distributed.rpc", _FEATURE, "RRef init_rpc remote rpc_async rpc_sync shutdown")
lack("distributed.autograd", _FEATURE, "backward context")
lack("distributed.optim", _FEATURE, "DistributedOptimizer")

_FEATURE = "sharded training; use DistributedDataParallel"
lack("distributed.checkpoint", _FEATURE, "load save")
lack("distributed.optim", _FEATURE, "ZeroRedundancyOptimizer")
lack("distributed, distributed.device_mesh", _FEATURE, "DeviceMesh init_device_mesh")
lack(
    "distributed._functional_collectives",
    _FEATURE,
    "all_gather_tensor all_to_all_single_autograd wait_tensor",
)
lack(
    "distributed.fsdp, distributed.fsdp.fully_sharded_data_parallel, distributed._composable.fsdp",
    _FEATURE,
    """FullyShardedDataParallel FSDPModule fully_shard BackwardPrefetch CPUOffload CPUOffloadPolicy
    FullStateDictConfig MixedPrecision MixedPrecisionPolicy ShardingStrategy StateDictType""",
)
lack(
    "distributed.fsdp.wrap",
    _FEATURE,
    "ModuleWrapPolicy enable_wrap size_based_auto_wrap_policy transformer_auto_wrap_policy wrap",
)
lack("distributed.fsdp.sharded_grad_scaler", _FEATURE, "ShardedGradScaler")
lack("distributed.tensor, distributed._tensor", _FEATURE, "DTensor distribute_tensor")
lack("distributed.tensor.parallel", _FEATURE, "ColwiseParallel RowwiseParallel parallelize_module")
lack("distributed.tensor._utils", _FEATURE, "compute_local_shape_and_global_offset")
lack("distributed.tensor.placement_types", _FEATURE, "_StridedShard")
lack("distributed._tensor.experimental", _FEATURE, "implicit_replication")

# Libraries make placements as they are imported. One only describes the layout of a DTensor.
_placement = provided("distributed.tensor, distributed._tensor, distributed.tensor.placement_types")


@_placement
class Placement:
    def is_shard(self, dim: int | None = None) -> bool:
        return isinstance(self, Shard) and dim in (None, self.dim)

    def is_replicate(self) -> bool:
        return isinstance(self, Replicate)

    def is_partial(self, reduce_op: str | None = None) -> bool:
        return isinstance(self, Partial) and reduce_op in (None, self.reduce_op)


@_placement
@dataclasses.dataclass(frozen=True)
class Shard(Placement):
    dim: int


@_placement
@dataclasses.dataclass(frozen=True)
class Replicate(Placement):
    pass


@_placement
@dataclasses.dataclass(frozen=True)
class Partial(Placement):
    reduce_op: str = "sum"
