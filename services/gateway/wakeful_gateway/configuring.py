"""The methods that change the installation's settings."""

from dataclasses import dataclass

from wakeful import managed
from wakeful.errors import WakefulError
from wakeful.presets import presets
from wakeful.restarting import begin_restart
from wakeful.routing import configure_route
from wakeful.rpc.methods import Caller
from wakeful.rpc.replicas import Replicas
from wakeful.settings import ModelSettings, Settings
from wakeful_protos.gateway.v1 import operator_pb2 as api
from wakeful_protos.turns.v1.turns_pb2 import TestRouteRequest, TestRouteResponse

# Longer than the turns service gives the model.
_TEST_SECONDS = 150


@dataclass(frozen=True)
class ConfiguringServicer:
    settings: Settings
    turns: Replicas

    async def ListPresets(
        self, request: api.ListPresetsRequest, caller: Caller
    ) -> api.ListPresetsResponse:
        return api.ListPresetsResponse(presets=presets())

    async def ConfigureModel(
        self, request: api.ConfigureModelRequest, caller: Caller
    ) -> api.ConfigureModelResponse:
        managed.refuse_configuring(self.settings)
        saved = await configure_route(self.settings.home, request, self._test_new)
        try:
            await begin_restart(self.settings.home)
        except WakefulError as error:
            return api.ConfigureModelResponse(detail=f"{saved} It is not in use yet. {error}")
        return api.ConfigureModelResponse(restarting=True, detail=saved)

    async def TestModel(
        self, request: api.TestModelRequest, caller: Caller
    ) -> api.TestModelResponse:
        found = await self._test(TestRouteRequest())
        others = [f"{each.section}: {each.fault}" for each in found.others if each.fault]
        return api.TestModelResponse(fault=" ".join([found.fault, *others]).strip())

    async def Restart(self, request: api.RestartRequest, caller: Caller) -> api.RestartResponse:
        managed.refuse_restart(self.settings)
        await begin_restart(self.settings.home)
        return api.RestartResponse()

    async def _test_new(self, route: ModelSettings) -> str:
        key = route.api_key.get_secret_value()
        ask = TestRouteRequest(
            base_url=route.base_url, model=route.name, api_key=key, api=route.api
        )
        return (await self._test(ask)).fault

    async def _test(self, request: TestRouteRequest) -> TestRouteResponse:
        reply: TestRouteResponse = await self.turns.call("TestRoute", request, _TEST_SECONDS)
        return reply
