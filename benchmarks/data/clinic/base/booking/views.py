from django.shortcuts import get_object_or_404
from rest_framework import generics, mixins, status, viewsets
from rest_framework.decorators import action
from rest_framework.permissions import IsAdminUser
from rest_framework.response import Response
from rest_framework.views import APIView

from . import reports, serializers, services
from .models import Appointment, Owner, Pet, Vet


def validated(serializer_class, data):
    serializer = serializer_class(data=data)
    serializer.is_valid(raise_exception=True)
    return serializer.validated_data


def refusal(error):
    return Response({"detail": str(error)}, status=status.HTTP_400_BAD_REQUEST)


class ProfileView(generics.RetrieveUpdateAPIView):
    serializer_class = serializers.OwnerSerializer

    def get_object(self):
        return get_object_or_404(Owner, user=self.request.user)


class PetViewSet(mixins.CreateModelMixin, mixins.UpdateModelMixin, viewsets.ReadOnlyModelViewSet):
    serializer_class = serializers.PetSerializer

    def get_queryset(self):
        if self.request.user.is_staff:
            return Pet.objects.all()
        return Pet.objects.filter(owner__user=self.request.user)

    def perform_create(self, serializer):
        serializer.save(owner=get_object_or_404(Owner, user=self.request.user))


class VetViewSet(viewsets.ReadOnlyModelViewSet):
    queryset = Vet.objects.filter(active=True)
    serializer_class = serializers.VetSerializer

    @action(detail=True)
    def slots(self, request, pk=None):
        query = validated(serializers.SlotQuerySerializer, request.query_params)
        starts = services.available_starts(self.get_object(), query["day"], query["kind"])
        return Response([f"{start:%H:%M}" for start in starts])

    @action(detail=True, methods=["post"], url_path="days-off", permission_classes=[IsAdminUser])
    def days_off(self, request, pk=None):
        day = validated(serializers.DaySerializer, request.data)["day"]
        self.get_object().days_off.get_or_create(day=day)
        return Response({"day": day}, status=status.HTTP_201_CREATED)


class AppointmentViewSet(viewsets.ReadOnlyModelViewSet):
    serializer_class = serializers.AppointmentSerializer

    def get_queryset(self):
        appointments = Appointment.objects.select_related("pet__owner", "vet")
        if not self.request.user.is_staff:
            appointments = appointments.filter(pet__owner__user=self.request.user)
        return appointments

    def create(self, request):
        serializer = self.get_serializer(data=request.data)
        serializer.is_valid(raise_exception=True)
        try:
            appointment = services.book(**serializer.validated_data)
        except services.BookingError as error:
            return refusal(error)
        return Response(self.get_serializer(appointment).data, status=status.HTTP_201_CREATED)

    @action(detail=True, methods=["post"])
    def reschedule(self, request, pk=None):
        appointment = self.get_object()
        data = validated(serializers.RescheduleSerializer, request.data)
        try:
            services.reschedule(appointment, data["starts_at"])
        except services.BookingError as error:
            return refusal(error)
        return Response(self.get_serializer(appointment).data)

    @action(detail=True, methods=["post"])
    def cancel(self, request, pk=None):
        appointment = self.get_object()
        try:
            services.cancel(appointment, by_staff=request.user.is_staff)
        except services.BookingError as error:
            return refusal(error)
        return Response(self.get_serializer(appointment).data)

    @action(detail=True, methods=["post"], permission_classes=[IsAdminUser])
    def complete(self, request, pk=None):
        appointment = self.get_object()
        data = validated(serializers.CompleteSerializer, request.data)
        try:
            services.complete(appointment, data.get("fee_pence"))
        except services.BookingError as error:
            return refusal(error)
        return Response(self.get_serializer(appointment).data)


class WorkloadView(APIView):
    permission_classes = [IsAdminUser]

    def get(self, request):
        period = validated(serializers.PeriodSerializer, request.query_params)
        return Response(reports.workload(period["first"], period["last"]))
